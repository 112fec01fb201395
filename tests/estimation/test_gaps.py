"""The largest gap between subgroups, and how a breakdown speaks of it."""

import math
import pickle
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk
from tests.data import classification
from tests.report.test_pages import text_of


def rates(*counts, **options):
    """Return a breakdown whose subgroups have these (errors, rows), with Wilson's intervals."""
    wrong = np.concatenate([np.arange(n) < k for k, n in counts])
    y, labels = (
        np.arange(len(wrong)) % 2,
        np.repeat(list("abcde"[: len(counts)]), [n for _, n in counts]),
    )
    options = {"loss": "zero_one", "interval": "wilson", "store_predictions": True} | options
    return holdout_risk(y, y ^ wrong, **options).by(labels)


def newcombe(first, second, alpha=0.05):
    return confint_proportions_2indep(*first, *second, method="newcomb", alpha=alpha)


def test_two_subgroups_have_newcombes_interval():
    found = rates((20, 200), (45, 150)).gap()
    assert found.value == pytest.approx(0.2)
    assert tuple(found.widened_interval) == pytest.approx(newcombe((45, 150), (20, 200)))
    assert found.standard_error == pytest.approx(math.sqrt(0.09 / 200 + 0.21 / 150), rel=0.01)
    low, high = newcombe((22, 200), (20, 200))
    assert low < 0 and tuple(rates((20, 200), (22, 200)).gap().plain_interval) == pytest.approx(
        (0, high)
    )


def test_only_the_lower_end_allows_for_the_number_of_pairs():
    counts = (20, 200), (45, 150), (8, 30), (60, 400)
    pairs = list(permutations(counts, 2))
    low = max(newcombe(*pair, alpha=0.05 / 6)[0] for pair in pairs)
    high = max(newcombe(*pair)[1] for pair in pairs)
    assert high > newcombe(counts[1], counts[0])[1]  # it is not that of the extreme pair
    assert tuple(rates(*counts).gap().widened_interval) == pytest.approx((low, high))


@pytest.mark.parametrize("few", [20, 0])
def test_a_ratio_is_where_the_weighted_difference_reaches_zero(few):
    (low1, high1), (low2, high2) = (
        proportion_confint(*each, method="wilson") for each in ((few, 200), (45, 150))
    )
    p1, p2 = few / 200, 0.3
    high = optimize.brentq(lambda r: p1 - r * p2 + math.hypot(high1 - p1, r * (p2 - low2)), 0, 1)
    low = few and optimize.brentq(
        lambda r: p1 - r * p2 - math.hypot(p1 - low1, r * (high2 - p2)), 0, 1
    )
    found = rates((few, 200), (45, 150)).gap(ratio=True)
    assert (found.value, *found.widened_interval) == pytest.approx((p1 / p2, low, high))


def test_a_ratio_of_figures_that_are_negative_or_all_zero_is_refused():
    y = np.arange(100.0)
    worse = holdout_risk(y, -y, loss="one_minus_r2", store_predictions=True).by(y < 50)
    for breakdown in (worse, rates((0, 50), (0, 50))):
        assert breakdown.gap().value >= 0
        with pytest.raises(ValueError, match="ratio=False"):
            breakdown.gap(ratio=True)


def test_a_gap_needs_two_subgroups_and_a_known_metric():
    with pytest.raises(ValueError, match="only 1 of the 1"):
        rates((5, 50)).gap()
    with pytest.raises(ValueError, match="was not computed"):
        rates((5, 50), (5, 50)).gap("f1")


def test_the_gap_is_in_the_measure_itself_and_is_widened():
    X, y = classification(300)
    result = cross_val_interval(LogisticRegression(), X, y, scoring=["recall", "neg_log_loss"])
    labels = np.digitize(X[:, 1], [-0.5, 0.5])
    found, tables = result.by(labels), pd.DataFrame(result.predictions).groupby(labels)
    recalls = [sk.recall_score(t.y_true, t.y_pred) for _, t in tables]
    losses = [sk.log_loss(t.y_true, t.y_proba) for _, t in tables]
    for name, each in ((None, recalls), ("recall", recalls), ("neg_log_loss", losses)):
        gap, ratio = found.gap(name), found.gap(name, ratio=True)
        assert (gap.value, ratio.value) == pytest.approx((np.ptp(each), min(each) / max(each)))
        assert gap.widened_interval.high > gap.plain_interval.high
        assert ratio.widened_interval.low < ratio.plain_interval.low


def test_a_subgroup_without_a_risk_still_counts_in_the_gap_of_another_measure():
    X, y = classification(300)
    labels = np.where((y == 0) & (X[:, 0] < -0.5), "no events", np.where(X[:, 2] > 0, "a", "b"))
    result = cross_val_interval(LogisticRegression(), X, y, scoring=["roc_auc", "accuracy"])
    found = pickle.loads(pickle.dumps(result.by(labels)))
    table = pd.DataFrame(result.predictions)
    each = (table.y_true == table.y_pred).groupby(labels).mean()
    assert found["no events"] is None and each.idxmax() == "no events"
    assert found.gap("accuracy").value == pytest.approx(np.ptp(each))
    assert found.to_frame().loc[("no events", "accuracy"), "value"] == pytest.approx(each.max())


def test_groups_that_push_two_subgroups_apart_widen_their_gap():
    shocks = np.random.default_rng(0).normal(0, 1, 60)
    errors = np.r_[10 + shocks, 5 - shocks]
    result = holdout_risk(
        errors,
        0 * errors,
        loss="absolute_error",
        groups=np.arange(120) % 60,
        store_predictions=True,
    )
    paired = stats.ttest_rel(errors[:60], errors[60:]).confidence_interval()
    found = result.by(np.arange(120) < 60).gap().plain_interval
    assert found.width == pytest.approx(paired.high - paired.low, rel=0.02)


def test_days_that_push_two_subgroups_apart_widen_their_gap():
    shocks = np.random.default_rng(0).normal(0, 1, 60)
    options = {"loss": "absolute_error", "time": np.arange(120) % 60, "store_predictions": True}
    opposed, alike = (
        holdout_risk(np.r_[10 + shocks, 5 + sign * shocks], np.zeros(120), **options)
        .by(np.arange(120) < 60)
        .gap()
        for sign in (-1, 1)
    )
    # The two arms add in full, and not in quadrature.
    assert opposed.plain_interval.width == pytest.approx(math.sqrt(2) * alike.plain_interval.width)


def test_the_summary_leads_with_the_gap_and_calls_no_subgroup_better():
    found = rates((20, 200), (45, 150))
    lead, verdict, *_ = found.summary().splitlines()
    assert lead == (
        "By subgroup, the gap in error rate is 20.0 percentage points (11.6 to 28.5 points, at "
        "95% confidence)."
    )
    assert verdict.endswith("the error rate is 20.0 points lower for “a” than for “b”.")
    assert "don't show that the subgroups differ" in rates((20, 200), (22, 200)).summary()


def test_a_gap_in_a_later_measure_is_not_hidden_by_none_in_the_first():
    y, labels = np.arange(400) % 2, np.arange(400) < 200
    y_pred = np.where(np.arange(400) % 10 < 4, labels, y)
    result = holdout_risk(
        y, y_pred, loss="zero_one", metrics=["selection_rate"], store_predictions=True
    )
    _, first, later, *_ = result.by(labels).summary().splitlines()
    assert "don't show" in first and later == "The subgroups do differ in selection rate."


def test_small_subgroups_are_one_line_and_raise_no_warning_on_the_page():
    found = rates((20, 200), (45, 150), (3, 3), (0, 4))
    assert found.gap().value == 1 and found.gap(skip_small=True).value == pytest.approx(0.2)
    assert "few_rows" in [each.code for each in found.diagnostics]
    client, technical = text_of(found.to_html())
    assert "gap in error rate is 20.0 percentage points" in client
    assert "2 are too small to say anything" in client and "2 others 7 too small" in client
    assert "In the subgroup" not in client and "is 100 percentage points" in technical
    assert len(found.to_frame()) == 4


def test_a_page_of_sixty_sites_is_short():
    X, y = classification(3000)
    sites = np.repeat(np.arange(60), np.arange(60) * 2 + 2)[:3000]
    result = cross_val_interval(LogisticRegression(), X, y, scoring=["accuracy", "roc_auc"], cv=3)
    page = result.by(np.maximum(sites, np.arange(3000) - 2940)).to_html()
    assert len(" ".join(text_of(re.sub("<table>.*?</table>", "", page, flags=re.S))).split()) < 900


@pytest.mark.parametrize(
    ("margin", "lead"),
    [
        (0, "The error rate is 20.0 percentage points lower for White than for Black."),
        (0.4, "The error rate is practically equal for White and Black: they differ by 40 "),
    ],
)
def test_a_comparison_of_subgroups_speaks_of_the_measure(margin, lead):
    pair = rates((20, 200), (45, 150)).values()
    found = compare(*pair, paired=False, names=("White", "Black"), margin=margin)
    client, _ = text_of(found.to_html())
    assert found.summary().startswith(lead)
    assert not re.search("Model|(White|Black|first) is better", client)
