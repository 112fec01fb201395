"""What is read is what was printed: the repr, attributes, frame, JSON, summary and plot agree."""

import json
import re
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    rank_models,
)
from sklearn_cvrisk.plots import CoverageDisplay, ImportanceDisplay, IntervalDisplay, SearchDisplay
from tests.data import classification, dealt, regression


class Case(NamedTuple):
    """How a measure is asked for and printed, scikit-learn's value of it, and two maps from that.

    `risk` gives the loss. `spoken` gives the figure of a sentence, which calls a negated error the
    error itself, and counts an error rate's right answers.
    """

    asked: dict
    name: str
    truth: object
    risk: object
    spoken: object
    method: str = "predict"
    is_regression: bool = False


def same(figure):
    return figure


def rest(figure):
    return 1 - figure


def negative(figure):
    return -figure


def errors(y, labels):
    return np.mean(y != labels)


def log_score(y, chances):
    return -metrics.log_loss(y, chances)


def mae_score(y, y_pred):
    return -metrics.mean_absolute_error(y, y_pred)


def hits(y, labels):
    return np.mean(y == labels)


MSE, RECALL = metrics.mean_squared_error, metrics.recall_score
OF_NUMBERS = {"is_regression": True}
CASES = [
    Case({"loss": "squared_error"}, "squared_error", MSE, same, same, **OF_NUMBERS),
    Case({"loss": "zero_one"}, "zero_one", errors, same, rest),
    Case({"loss": "one_minus_recall"}, "recall", RECALL, rest, same),
    Case({"scoring": "accuracy"}, "accuracy", metrics.accuracy_score, rest, same),
    Case({"scoring": "r2"}, "r2", metrics.r2_score, rest, same, **OF_NUMBERS),
    Case({"scoring": metrics.make_scorer(hits)}, "score", hits, negative, same),
    Case(
        {"scoring": "neg_log_loss"}, "neg_log_loss", log_score, negative, negative, "predict_proba"
    ),
    Case(
        {"scoring": {"miss": "neg_mean_absolute_error"}},
        "miss",
        mae_score,
        negative,
        negative,
        **OF_NUMBERS,
    ),
]
NUMBER = r"-?\d+(?:\.\d+)?"


def reads(text, figures):
    """Return whether a text has these figures one after another, to the digits that it shows."""
    found = re.findall(rf"(?<![\w.])({NUMBER})", text)
    scales = [1, 100] if re.search(r"\d%[ )]|points", text.replace("95%", "")) else [1]

    def is_near(shown, figure):
        return abs(float(shown) - figure) <= 0.5001 * 10.0 ** -len(shown.partition(".")[2])

    return any(
        all(map(is_near, found[start:], np.multiply(scale, figures)))
        for scale in scales
        for start in range(len(found) - len(figures) + 1)
    )


def triple(found):
    return [found.value, *found.interval]


def in_words(case, found):
    value, *ends = map(case.spoken, triple(found))
    return [value, *sorted(ends)]


def assert_drawn(draw, figures):
    ax = draw(ax=Figure().subplots()).ax_
    dots = [x for line in ax.lines if line.get_marker() == "o" for x in line.get_xdata()]
    bars = [list(each[:, 0]) for lines in ax.collections for each in lines.get_segments()]
    assert pytest.approx(figures[0]) in dots and pytest.approx(figures[1:]) in bars


def assert_row(row, found):
    columns = ["value", "low", "high", "plain_low", "plain_high"]
    assert row[columns].tolist() == [*triple(found), *found.plain_interval]


def assert_json(data, found):
    assert (data["name"], data["value"]) == (found.name, found.value)
    for key in ("interval", "plain_interval"):
        assert (data[key]["low"], data[key]["high"]) == tuple(getattr(found, key))


def assert_printed(found, name, before=""):
    assert found.name == name and repr(found).startswith(f"{type(found).__name__}({before}{name}")
    assert reads(repr(found), triple(found))
    assert f"{found:.3f}" == "{:.3f} ({:.3f} to {:.3f})".format(*triple(found))
    assert f"{found}" == str(found) and found.widened_interval == found.interval
    low, high = found.interval
    assert low <= found.plain_interval.low <= found.value <= found.plain_interval.high <= high
    if hasattr(found, "to_dict"):
        assert_json(json.loads(json.dumps(found.to_dict())), found)
        assert found.to_dict(flat=True)["interval.low"] == low


def assert_tabled(result, figures):
    """The summary's tables and a paper's have the attributes' own figures."""
    assert reads(result.summary(), figures)
    assert reads(result.to_frame(formatted=True).to_csv(sep=";"), figures)


def check_result(case, result, expected):
    assert (result.value, result.risk) == pytest.approx((expected, case.risk(expected)))
    assert sorted(map(case.risk, result.interval)) == pytest.approx([*result.widened_risk_interval])
    assert sorted(map(case.risk, result.plain_interval)) == pytest.approx([*result.risk_interval])
    for found in (result, result[case.name]):
        assert_printed(found, case.name)
        assert_row(result.to_frame().loc[case.name], found)
    assert_tabled(result, triple(result))
    assert reads(result.summary().splitlines()[0], in_words(case, result))
    assert_drawn(lambda ax: IntervalDisplay.from_results(result, ax=ax), triple(result))
    if (baseline := result.baseline) is not None:
        assert case.risk(baseline.value) == pytest.approx(baseline.risk)
        assert baseline.difference.value == pytest.approx(result.value - baseline.value)
        assert_printed(baseline.difference, case.name)
        assert reads(result.summary().splitlines()[1], [case.spoken(baseline.value)])


def check_comparison(case, a, b):
    found = compare(a, b)
    assert found.value == found.difference == pytest.approx(a.value - b.value)
    assert (triple(found.a), triple(found.b)) == (triple(a), triple(b))
    assert found.higher_is_better == (case.risk is not same)
    assert found.verdict != ("a_better" if a.risk > b.risk else "b_better")
    assert_printed(found, case.name)
    assert_row(found.to_frame().iloc[-1], found)
    assert_tabled(found, triple(found))
    assert reads(found.summary().split("\n\n")[0], triple(found))


def check_choice(case, choice, own, other):
    """`own` is the winner's result, and `other` the loser's."""
    assert_printed(choice, case.name)
    assert_printed(choice.selected, case.name)
    assert case.risk(choice.value) >= own.risk - 1e-9
    assert reads(choice.summary().split("\n\n")[0], in_words(case, choice))
    assert compare(choice, other).value == pytest.approx(choice.value - other.value)
    winner, loser = (choice.to_frame().sort_values("difference", key=abs).iloc[i] for i in (0, 1))
    assert [winner["value"], loser["value"]] == pytest.approx([own.value, other.value])
    assert loser["difference"] == pytest.approx(other.value - own.value)
    assert loser["difference_low"] <= loser["difference"] <= loser["difference_high"]
    raw = winner[["value", "low", "high"]].tolist()
    assert_tabled(choice, raw)
    assert_drawn(lambda ax: SearchDisplay.from_report(choice, ax=ax), raw)


def check_breakdown(case, result, y, answers, labels):
    parts = result.by(labels)
    for place, (label, part) in enumerate(parts.items()):
        assert part.value == pytest.approx(case.truth(y[labels == label], answers[labels == label]))
        assert_printed(part, case.name)
        assert_row(parts.to_frame().loc[label, case.name], part)
        assert_json(parts.to_dict()["subgroups"][place]["result"], part)
        assert_tabled(parts, triple(part))
    assert_drawn(lambda ax: IntervalDisplay.from_results(parts, ax=ax), triple(part))
    gap = parts.gap()
    assert gap.value == pytest.approx(np.ptp([part.value for part in parts.values()]))
    assert reads(repr(gap), triple(gap)) and reads(parts.summary().splitlines()[0], triple(gap))


def check_importance(importance, is_score):
    found = importance[0]  # y depends on it
    assert found.value > 0
    assert_printed(found, importance.name, "drop in " if is_score else "rise in ")
    assert_row(importance.to_frame().loc[0], found)
    assert_json(importance.to_dict()["estimates"]["0"], found)
    assert_tabled(importance, triple(found))
    assert_drawn(lambda ax: ImportanceDisplay.from_result(importance, ax=ax), triple(found))


def check_study(case, study, result):
    draws, [row] = study.draws, study.to_frame().reset_index().to_dict("records")
    assert (
        set(draws["metric"]) == {case.name} == {row["metric"], *study.to_dict()["table"]["metric"]}
    )
    for column in ("truth", "estimate"):  # nearer to the result's value than to its loss
        mean = draws[column].mean()
        assert abs(mean - result.value) <= abs(mean - result.risk)
    assert (draws["low"] <= draws["estimate"]).all() and (draws["estimate"] <= draws["high"]).all()
    assert row["bias"] == pytest.approx(np.mean(draws["estimate"] - draws["truth"]))
    assert reads(repr(study), [row["coverage"]])
    assert reads(study.summary(), [np.mean(draws["truth"] < draws["low"])])
    ax = CoverageDisplay.from_study(study, ax=Figure().subplots()).ax_
    assert ax.containers[0][0].get_xdata()[0] == pytest.approx(100 * study.coverage)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@settings(max_examples=2, phases=[Phase.generate])  # a seed has nothing to shrink
@given(seed=st.integers(0, 1000))
def test_every_way_of_reading_a_result_agrees(case, seed):
    X, y = (regression if case.is_regression else classification)(240, seed=seed)
    cv = dealt(3)
    if case.is_regression:
        model, parameter, values = Ridge(), "alpha", [1.0, 300.0]
    else:
        model, parameter, values = LinearDiscriminantAnalysis(), "priors", [[0.5, 0.5], [0.9, 0.1]]
    models = [clone(model).set_params(**{parameter: value}) for value in values]
    wrappers = [
        CVRiskEstimator(each, cv=cv, store_predictions=True, **case.asked) for each in models
    ]
    a, b = results = [wrapper.fit(X, y).result_ for wrapper in wrappers]
    answers = cross_val_predict(models[0], X, y, cv=cv, method=case.method)

    check_result(case, a, case.truth(y, answers))
    check_result(case, holdout_risk(y, answers, **case.asked), case.truth(y, answers))
    assert (wrappers[0].risk_, wrappers[0].widened_interval_) == (a.risk, a.widened_risk_interval)
    assert wrappers[0].metrics_ == {name: a[name] for name in a.metrics}
    check_comparison(case, a, b)
    check_breakdown(case, a, y, answers, X[:, 3] > 0)

    ranking = rank_models(dict(enumerate(results)))
    check_choice(case, ranking, results[ranking.best], results[1 - ranking.best])
    refit = "miss" if case.name == "miss" else True
    search = RiskGridSearchCV(model, {parameter: values}, cv=cv, refit=refit, **case.asked)
    best = search.fit(X, y).best_index_
    check_choice(case, search.report_, results[best], results[1 - best])

    scoring = case.asked.get("scoring", case.name)
    assert cross_val_interval(models[0], X, y, scoring=scoring, cv=cv).value == pytest.approx(
        a.value
    )
    importance = cross_val_importance(models[0], X, y, scoring=scoring, cv=cv, n_repeats=1)
    check_importance(importance, is_score=importance[0].measure.higher_is_better)
    check_study(case, coverage_study(wrappers[0], X, y, n_samples=120, n_draws=3), a)


@pytest.fixture(scope="module")
def pair():
    X, y = classification(300)
    model, scoring = LinearDiscriminantAnalysis(), ["roc_auc", "one_minus_recall"]
    return [cross_val_interval(model, each, y, scoring=scoring) for each in (X, X[:, 1:])]


def test_a_comparison_has_no_truth_value(pair):
    with pytest.raises(TypeError, match=r"verdict.*a_not_worse"):
        bool(compare(*pair))


def test_a_loss_that_is_read_by_its_own_name_is_that_loss(pair):
    result = pair[0]
    assert result["one_minus_roc_auc"].value == result.risk
    assert repr(result["one_minus_recall"]).startswith("Estimate(one_minus_recall=0.")
    assert result["one_minus_recall"].value < 0.5


def test_a_ranking_competes_with_its_corrected_figure():
    y = np.arange(200) % 2
    guesses = np.random.default_rng(0).integers(2, size=(31, 200))
    fixed, *trials = (holdout_risk(y, each, scoring=["accuracy", "recall"]) for each in guesses)
    for metric in (None, "recall"):
        ranking = rank_models(dict(enumerate(trials)), metric=metric)
        found = compare(ranking, fixed)
        assert found.a.value == ranking.value < ranking.estimates[ranking.best].value - 0.03
        assert found.name == ranking.name and "best of a ranking" in found.summary()
    with pytest.raises(ValueError, match="'accuracy' was not computed for a"):
        compare(ranking, fixed, metric="accuracy")  # it would not be corrected


def test_json_has_no_models_rows_or_times_at_any_depth():
    found = cross_val_importance(
        Ridge(), *regression(), cv=3, n_repeats=1, return_estimator=True, return_indices=True
    )
    for holder in (found, found.result.by(np.arange(120) % 2)):
        text = json.dumps(holder.to_dict())
        assert '"test_score"' in text
        assert not re.search(r'"(estimator|indices|fit_time|score_time)"|Ridge\(', text)


def test_a_result_says_which_measures_it_has():
    result = holdout_risk([0, 1] * 20, [0, 1, 1, 1] * 10, scoring=["accuracy", "recall"])
    assert "recall" in result and "precision" not in result
