"""Draw docs/images/coverage.png from the tables of the parts `labels` and `risks`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..pages import DOCS

LINES = {
    "zero_one": "Error rate",
    "difference in zero_one": "Difference in error rate",
    "balanced_accuracy": "Balanced accuracy",
    "recall": "Recall",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "cost": "Cost",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "calibration bin": "Calibration bin",
    "gap in recall": "Gap in recall",
    "small": "Regression, small samples",
    "large": "Large samples",
    "peak": "Beside the peak",
}

labels, risks = (pd.read_csv(DOCS / f"data/coverage/{name}.csv") for name in ("labels", "risks"))
cases = pd.concat([labels.assign(line=labels["measure"]), risks.assign(line=risks["family"])])
cases = cases[cases["line"].isin(LINES) & np.isfinite(cases["median_width"])]
places = cases["line"].map(list(LINES).index).to_numpy()
places = places + np.random.default_rng(0).uniform(-0.25, 0.25, len(places))  # so that dots part

figure = Figure(figsize=(9.5, 6.5), layout="constrained")
left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
left.axvline(95, color="0.4", linewidth=1)
for set_aside, label, color, marker in (
    (False, "in view when the formulas were chosen", "#0072b2", "o"),
    (True, "set aside", "#d55e00", "^"),
):
    chosen = (cases["set_aside"] == set_aside).to_numpy()
    style = {"color": color, "marker": marker, "s": 16, "alpha": 0.7, "linewidths": 0}
    left.scatter(cases["coverage"][chosen], places[chosen], label=label, **style)
    right.scatter(cases["median_width"][chosen], places[chosen], **style)

left.set_yticks(range(len(LINES)), LINES.values())
left.invert_yaxis()
left.set_xlabel("Coverage of a nominal 95% interval, %")
figure.legend(loc="outside upper center", ncols=2, frameon=False)
right.set_xlabel("Median width, over plain")
right.set_xscale("log")
right.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
right.minorticks_off()
for axes in (left, right):
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "images" / "coverage.png", dpi=100)
