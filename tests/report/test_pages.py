"""A RiskResult's page, read as a client would."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import cross_val_interval, holdout_risk
from sklearn_cvrisk.losses import NetBenefit
from sklearn_cvrisk.plots import CalibrationBandDisplay
from tests.data import classification


def text_of(page):
    """Return the words above the technical section, and those in it."""
    body = re.sub(r"<[^>]+>", " ", page.partition("<body>")[2])
    return " ".join(html.unescape(body).split()).split("Technical details")


def pictures(page):
    return [html.unescape(title) for title in re.findall(r"<figure[^>]*><strong>(.*?)<", page)]


@pytest.fixture(scope="module")
def result():
    X, y = classification(200)
    y = pd.Series(np.where(y & (X[:, 3] < 0.5), "ill", "well"), name="diagnosis")
    model = make_pipeline(StandardScaler(), LogisticRegression())
    scoring = ["accuracy", "roc_auc", "neg_brier_score"]
    return cross_val_interval(model, X, y, scoring=scoring, pos_label="ill"), y


@pytest.fixture(scope="module")
def page(result):
    return result[0].to_html()


def test_it_says_what_predicts_what(result, page):
    client, technical = text_of(page)
    n_ill = (result[1] == "ill").sum()
    assert (f"Predicts diagnosis Cases 200 Events {n_ill} with the outcome “ill”") in client
    assert "Model StandardScaler, then LogisticRegression" in technical
    assert f"for predicting diagnosis on 200 cases; {n_ill} cases had" in technical


def test_each_measure_has_a_meaning_one_interval_and_a_baseline(result, page):
    client, technical = text_of(page)
    auc = result[0].metrics["roc_auc"]
    widened, plain = (
        "{:.3f} to {:.3f}".format(*ends) for ends in (auc.widened_interval, auc.plain_interval)
    )
    assert f"0.5 is chance. Higher is better. {auc.value:.3f} {widened} 0.500" in client
    assert plain not in client and plain in technical
    assert f"the ROC AUC was {auc.value:.3f} (95% CI {widened})" in technical
    assert pictures(page) == ["Accuracy", "ROC AUC", "Brier score", "ROC curve", "Calibration"]


def test_the_jargon_is_in_the_technical_section(page):
    client, technical = text_of(page)
    assert not re.search(r"_|efore widening|halves|student|llowance|n code|Logistic", client)
    assert "clopper_pearson" in technical and "scikit-learn 1." in technical


def test_a_warning_is_in_words_and_the_target_stays_text():
    y = np.append(np.arange(199) % 7, 1e4)
    result = holdout_risk(y, np.zeros(200), loss="squared_error")
    page = result.to_html(target="<i>cost</i> in $")
    client, technical = text_of(page)
    assert "Warning. A few rows dominate the mean squared error" in client and "_" not in client
    assert page.count("A few rows dominate") == 1 and result.diagnostics[-1].remedy in technical
    assert "Predicts <i>cost</i> in $" in client and "<i>" not in page
    assert "test set" in technical and "cross-validation" not in technical
    assert result.context.target is None


@pytest.mark.parametrize(
    ("model", "is_stored", "curves"),
    [(RidgeClassifier(), True, ["ROC curve"]), (LogisticRegression(), False, [])],
)
def test_only_the_curves_that_the_result_can_give(model, is_stored, curves):
    page = cross_val_interval(model, *classification(), store_predictions=is_stored).to_html()
    assert pictures(page) == ["Accuracy", *curves]
    assert page.count("<img") == 1 + len(curves)


def test_a_curve_that_cannot_be_drawn_says_why(result, monkeypatch):
    def refuse(*args, **kwargs):
        raise ValueError("There are < 2 bins.")

    monkeypatch.setattr(CalibrationBandDisplay, "from_result", refuse)
    client, _ = text_of(result[0].to_html())
    assert "Calibration It could not be drawn. There are < 2 bins." in client


def test_the_curves_that_were_asked_for(result):
    page = result[0].reevaluate(metrics=[NetBenefit(0.2), "average_precision"]).to_html()
    assert pictures(page)[-4:] == [
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Decision curve",
    ]
    assert "could not be drawn" not in page


def test_a_failed_write_leaves_the_old_page(tmp_path, monkeypatch):
    result = holdout_risk([0, 1] * 50, [0, 1, 1, 1] * 25, loss="zero_one")
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(UnicodeEncodeError):
        result.to_html(path, title="\ud800")

    def full_disk(self, data):
        self.write_text("part")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(type(path), "write_bytes", full_disk)
        with pytest.raises(OSError, match="No space"):
            result.to_html(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    assert result.to_html(path) == path.read_text(encoding="utf-8")
