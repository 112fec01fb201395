"""A cross-validation as plain arrays, and the library's estimates from those arrays.

The splits are the library's own, and so is all that follows the fits.
tests/test_coverage_benchmark.py checks that the result is that of `cross_val_interval`.
"""

import numpy as np

from sklearn_cvrisk._data.design import Design
from sklearn_cvrisk._data.predictions import Predictions
from sklearn_cvrisk._data.splits import in_row_order, partition, training_share
from sklearn_cvrisk._engine.splitting import shuffled_folds
from sklearn_cvrisk._estimation.estimates import Settings, error_budget
from sklearn_cvrisk._estimation.planning import planned_splits
from sklearn_cvrisk._estimation.scoring import score
from sklearn_cvrisk._inputs.request import read_measures
from sklearn_cvrisk.intervals._table import Auto
from sklearn_cvrisk.widenings._ends import make_ends
from sklearn_cvrisk.widenings._table import HALVES, get_widening

from .figures import judged

DEFAULTS = Settings(interval=Auto(), widening=get_widening("auto"), confidence_level=0.95)
N_FOLDS = 10


def _read(arrays, measures=()):
    """Return the library's targets and metrics. Whole numbers are classes."""
    targets, (_, *metrics) = read_measures(
        arrays["y"],
        kind="classes" if arrays["y"].dtype.kind == "i" else "numbers",
        metrics=measures,
        groups=arrays["groups"] if len(arrays["groups"]) else None,
        sample_weight=arrays["weights"] if len(arrays["weights"]) else None,
    )
    return targets, metrics


def split(sample, n_folds=N_FOLDS):
    """Return the arrays that all learners share: y, and each row's fold and half by default."""
    arrays = {
        "y": sample.y,
        "groups": np.empty(0, int) if sample.groups is None else sample.groups,
        "weights": np.empty(0) if sample.weights is None else sample.weights,
    }
    targets = _read(arrays)[0]
    folds = shuffled_folds(n_folds, targets, 0)
    design = Design(targets, [folds], np.random.default_rng())
    (halves,) = planned_splits(DEFAULTS.widening, design, len(targets), 0, n_folds).values()
    return arrays | {"folds": folds.blocks[0], "halves": halves.blocks[0]}


def predict_held_out(learner, sample, blocks):
    """Return each row's prediction by the model that was fitted without its block."""
    pieces = [
        learner(sample[blocks != block])(sample.X[blocks == block])
        for block in range(blocks.max() + 1)
    ]
    by_block = np.concatenate(pieces)
    by_row = np.empty_like(by_block)
    by_row[np.argsort(blocks, kind="stable")] = by_block
    return by_row


def cross_validate(name, learner, sample, shared):
    """Return one learner's arrays, given those of `split`."""
    return {
        f"{name}: {blocks}": predict_held_out(learner, sample, shared[blocks])
        for blocks in ("folds", "halves")
    }


def risks(predicted, y):
    """Return the true figures that need no more than a mean over the new rows."""
    if predicted.ndim == 1:
        errors = predicted - y
        return {"squared_error": np.mean(errors**2), "absolute_error": np.mean(np.abs(errors))}
    return {
        "zero_one": np.mean(predicted.argmax(axis=1) != y),
        "brier": np.mean((predicted[:, 1] - y) ** 2),
    }


class Replay:
    """One stored draw, from which the library scores some measures for any of its learners."""

    def __init__(self, arrays, measures=()):
        self.arrays = arrays
        self.targets, metrics = _read(arrays, measures)
        self.metrics = {metric.name: metric for metric in metrics}
        self.main = [partition(arrays["folds"], int(arrays["folds"].max()) + 1)]
        self.layouts = {
            "main": in_row_order(self.main)[0],
            "halves": partition(arrays["halves"], 2, role="halves").layout,
        }

    def predictions(self, name):
        """Return a learner's predictions, as the library has them after its fits."""
        halves = self.arrays[f"{name}: halves"][self.layouts["halves"].rows]
        return Predictions(
            targets=self.targets,
            layouts=self.layouts,
            responses={
                "main": _responses(self.arrays[f"{name}: folds"]),
                "halves": _responses(halves),
            },
            training_share=training_share(self.main),
            planned=HALVES,
            is_saturated=bool(np.any(self.arrays.get(f"{name}: is saturated"))),
        )

    def losses(self, name, measure):
        """Return a learner's losses, which `estimate` takes and `minus` pairs."""
        return score(self.metrics[measure], self.predictions(name), DEFAULTS)

    def truth(self, name, figure):
        return self.arrays[f"{name}: true {figure}"].item()


def ends_of(losses, settings=DEFAULTS):
    """Return the library's estimate and intervals, in the units of the loss."""
    return make_ends(error_budget(losses, settings))


def judge(losses, truth, settings=DEFAULTS):
    ends = ends_of(losses, settings)
    return judged(ends.widened, ends.plain, truth)


def _responses(predicted):
    if predicted.ndim == 1:
        return {"predict": predicted}
    return {
        "predict": predicted.argmax(axis=1),
        "predict_proba": predicted,
        "score": predicted[:, 1],
    }
