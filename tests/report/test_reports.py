"""Summaries, pages, plots and JSON."""

import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge

from sklearn_cvrisk import (
    CVRiskEstimator,
    Interval,
    RiskGridSearchCV,
    compare,
    coverage_study,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk._records.estimate import Format
from sklearn_cvrisk.plots import CoverageDisplay, IntervalDisplay, LossDisplay, SearchDisplay
from tests.data import classification, regression

NASTY = r"<script>$\bad{$ & é"


@pytest.fixture(scope="module")
def results():
    X, y = classification(200)
    y = np.where(y, NASTY, "!other")

    def loss(y_true, y_pred):
        return 3.0 * (y_true != y_pred)

    loss.__name__ = NASTY
    a, b = (
        CVRiskEstimator(m, loss=loss, metrics=["f1"]).fit(X, y)
        for m in (LogisticRegression(), DummyClassifier())
    )
    grid = {
        "strategy": ["constant"],
        "constant": [NASTY, "!other", "absent"],
        "random_state": [np.int64(1)],
    }
    with pytest.warns(Warning, match="failed"):
        search = RiskGridSearchCV(DummyClassifier(), grid).fit(X, y)
    study = coverage_study(a, X, y, n_samples=40, n_draws=3)
    return {
        "risk": a.result_,
        "comparison": compare(a, b),
        "search": search.report_,
        "study": study,
    }


@pytest.fixture(params=["risk", "comparison", "search", "study"])
def result(request, results):
    yield results[request.param]
    plt.close("all")


def test_the_statement():
    rows = np.random.default_rng(0).permutation(1500)
    y = np.where(rows % 250 < 11.5, "dead", "alive")
    y_pred = np.where(rows % 250 == 0, "dead", "alive")
    lines = out_of_fold_risk(y, y_pred, loss="zero_one").summary().splitlines()
    assert lines[:2] == [
        "On new cases like these 1,500, expect 95.6% correct (93.9% to 97.1%, at 95% confidence).",
        "Always answering 'alive' gets 95.2%. The model is not shown to beat that.",
    ]


@given(st.floats(-1e30, 1e30), st.floats(1e-12, 1))
def test_rounding_never_hides_an_interval(centre, share):
    interval = Interval(
        low=centre, high=centre + share * (abs(centre) + 1e-30), confidence_level=0.9, method=""
    )
    low, high = (float(Format.of(interval)(end).replace(",", "")) for end in interval)
    assert high - low == pytest.approx(interval.width, rel=0.06, abs=0)


def test_json_is_strict_and_versioned(result):
    data = result.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert (data["format_version"], data["kind"]) == (2, type(result).__name__)


def test_every_result_has_a_frame_and_a_flat_dict(result):
    flat = result.to_dict(flat=True)
    assert flat["n_samples"] == result.n_samples
    assert all(type(v) in (int, float) and np.isfinite(v) for v in flat.values())
    assert all(re.fullmatch(r"[\w.-]{1,250}", key) for key in flat)
    frame = result.to_frame()
    assert len(frame) > 1 and frame.index.is_unique
    assert {"low", "coverage"} & set(frame)


def test_json_holds_no_rows():
    small, large = (
        json.dumps(CVRiskEstimator(Ridge()).fit(*regression(n)).result_.to_dict())
        for n in (500, 5000)
    )
    assert len(large) < 1.1 * len(small)


def test_the_page_is_self_contained_and_keeps_text_as_text(result, tmp_path):
    class Reader(HTMLParser):
        text, links, tags = "", (), ()

        def handle_starttag(self, tag, attributes):
            self.tags += (tag,)
            self.links += tuple(
                value for name, value in attributes if name in ("src", "srcset", "href")
            )

        def handle_data(self, data):
            self.text += data

    page, reader = result.to_html(tmp_path / "page.html", title="<b>"), Reader()
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    reader.feed(page + result._repr_html_())
    assert NASTY in reader.text
    assert not {"script", "b", "link"} & set(reader.tags)
    assert {link[:22] for link in reader.links} == {"data:image/png;base64,"}
    assert not plt.get_fignums()


def test_repr_is_one_line(result):
    assert repr(result).startswith(type(result).__name__)
    assert len(repr(result)) < 130


def test_plots_draw_the_numbers_on_the_given_axes(results):
    figure, axes = plt.subplots(4)
    risk, report, study = results["risk"], results["search"], results["study"]
    displays = [
        IntervalDisplay.from_results({NASTY: risk, "again": risk}, metrics=["f1"], ax=axes[0]),
        LossDisplay.from_result(risk, ax=axes[1]),
        SearchDisplay.from_report(report, ax=axes[2]),
        CoverageDisplay.from_study(study, ax=axes[3]),
    ]
    figure.canvas.draw()
    assert [display.ax_ for display in displays] == list(axes)
    widened, plain = (lines.get_segments()[0][:, 0].tolist() for lines in axes[0].collections)
    assert (widened, plain) == (
        list(risk.metrics["f1"].widened_interval),
        list(risk.metrics["f1"].plain_interval),
    )
    assert sum(bar.get_height() for bar in axes[1].containers[0]) == 200
    assert [text.get_text() for text in axes[2].get_legend().texts] == [
        "chosen",
        "tied with the best",
    ]
    assert axes[3].containers[0][0].get_xdata().tolist() == (100 * study.table["coverage"]).tolist()
    plt.close(figure)


def test_rows_needed():
    X, y = regression(400)
    result = CVRiskEstimator(Ridge(), metrics=["r2"]).fit(X, y).result_
    half = result.widened_risk_interval.width / 2
    assert [result.rows_needed(half), result.rows_needed(half / 3)] == [400, 3600]
    assert result.rows_needed(result.metrics["r2"].widened_interval.width / 4, metric="r2") == 1600
    grouped = holdout_risk(y, X[:, 0], loss="rmse", groups=np.arange(400) // 8)
    assert grouped.rows_needed(grouped.risk_interval.width / 4) == 200
    for arguments in ((0,), (0.1, "f1"), (1e-300,)):
        with pytest.raises(ValueError, match=r"half_width|metric"):
            result.rows_needed(*arguments)


def test_without_the_extras():
    script = """
import sys
class Absent:
    def find_spec(self, name, *where):
        if name in ("matplotlib", "tqdm", "pandas", "polars"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn_cvrisk import CVRiskEstimator, plots
data = make_regression(200, 3, noise=1, random_state=0)
result = CVRiskEstimator(Ridge()).fit(*data).result_
result.summary(), result._repr_html_()
for call in (result.to_html, result.to_frame, lambda: plots.LossDisplay.from_result(result),
             lambda: CVRiskEstimator(Ridge(), verbose=1).fit(*data)):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert (output.count("pip install matplotlib"), output.count("pip install tqdm")) == (2, 1)
    assert "sklearn-cvrisk[frames]" in output
