"""Ridge, LinearRegression and RidgeClassifier on many training sets, from Gram matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.preprocessing import StandardScaler

from ..._core.splits import Splits
from ..._core.types import Floats, Ints, Responses
from ..data import take
from .problem import (
    ENTRY,
    FIT_CALL,
    Problem,
    pays,
    require,
    require_agreement,
    require_no_outlier,
    scaler_and_model,
    training_sizes,
)
from .settings import is_matched
from .sums import Batch, Moments, batches, by_family, pieces

# A system is solved only if it stays positive definite when its diagonal is lowered by this
# share of the sums that it was subtracted from. That bounds its condition number and the
# cancellation together, to a relative error near 1e-16 / 1e-6.
_MARGIN = 1e-6
_EPS = float(np.finfo(float).eps)


def applies(estimator: Any, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with settings that the algebra matches."""
    scaler, model, weight_names = scaler_and_model(estimator)
    if not is_matched(model, Ridge, LinearRegression, RidgeClassifier):
        return False
    if scaler is not None and not (is_matched(scaler, StandardScaler) and model.fit_intercept):
        return False
    if type(model) is RidgeClassifier:
        if problem.targets.classes is None:
            return False
    elif problem.targets.y.dtype.kind not in "biuf":
        return False
    return (
        set(problem.data.fit_params) <= set(weight_names)
        and problem.X is not None
        # With far more features than rows, the real fits solve a much smaller system.
        and problem.X.shape[1] <= max(len(problem.X), 200)
        and _is_quicker(model, problem, is_scaled=scaler is not None)
    )


def _is_quicker(model: Any, problem: Problem, is_scaled: bool) -> bool:
    """Return whether Gram matrices pay: they don't if features outnumber training rows."""
    assert problem.X is not None
    if problem.is_leave_one_out and not is_scaled:
        return True
    (n_rows, width), classes = problem.X.shape, problem.targets.classes
    n_outputs = problem.targets.y[0].size if classes is None else len(classes)
    trained = training_sizes(problem.plan)
    rank, columns = np.minimum(trained, width), width + 2 * n_outputs
    # Singular values cost several times as much as a Cholesky factor.
    effort = 8 if getattr(model, "solver", "svd") == "svd" else 1
    fits = effort * rank * (trained * width + rank**2 / 3) + 2 * trained * width * n_outputs
    theirs = (fits + ENTRY / 2 * trained * (width + n_outputs) + FIT_CALL).sum()
    summed = n_rows + sum(len(each.train) for each in problem.plan if each.train is not None)
    system = 2 * width**2 * columns + ENTRY * width * (width + n_outputs)
    return pays(summed * width * columns + (len(trained) + 1) * system, theirs)


def solve(refit: Any, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits."""
    scaler, model, weight_names = scaler_and_model(refit)
    X, targets, weights = problem.X, problem.targets, problem.weights(weight_names[-1])
    assert X is not None
    # What "auto" stands for is up to scikit-learn.
    require(type(model) is LinearRegression or model.solver_ in ("cholesky", "svd"))
    if is_classifier := type(model) is RidgeClassifier:
        assert targets.classes is not None and targets.codes is not None
        n_classes = len(targets.classes)
        require(n_classes > 1)
        Y = np.where(targets.codes[:, None] == np.arange(int(n_classes == 2), n_classes), 1.0, -1.0)
        if model.class_weight:
            each = np.array(
                [model.class_weight.get(label, 1.0) for label in targets.classes.tolist()]
            )
            weights = each[targets.codes] * (1 if weights is None else weights)
    else:
        Y = targets.y.astype(float, copy=False).reshape(len(X), -1)
        require_no_outlier(Y)

    # The cutoff of lstsq is `tol` in recent releases, and relative to the shape in older ones.
    cutoff = max(getattr(model, "tol", 0), max(X.shape) * np.finfo(float).eps)
    algebra = LeastSquares(
        X=np.ascontiguousarray(X),
        Y=Y,
        weights=weights,
        alpha=float(getattr(model, "alpha", 0)),
        has_intercept=bool(model.fit_intercept),
        is_scaled=scaler is not None and bool(scaler.with_std),
        scaler_weights=None if scaler is None else problem.weights(weight_names[0]),
        cutoff=cutoff if type(model) is LinearRegression else 0.0,
        plan=problem.plan,
    )
    found = zip(algebra.predict(), problem.plan, strict=True)
    respond = refit.decision_function if is_classifier else refit.predict
    rows = problem.probe
    require_agreement(algebra.predict_refit(rows), respond(take(problem.data.X, rows)), Y[rows])
    if is_classifier:
        return [_classify(scores, splits, problem) for scores, splits in found]
    return [{"predict": values.reshape(-1, *targets.y.shape[1:])} for values, _ in found]


def _classify(scores: Floats, splits: Splits, problem: Problem) -> Responses:
    """Turn scores into labels, declining where rounding or a missing class could change one."""
    classes, codes, layout = problem.targets.classes, problem.targets.codes, splits.layout
    assert classes is not None and codes is not None and layout.folds is not None
    size = len(classes)
    if splits.train is not None:
        require(np.bincount(codes[splits.train], minlength=size))
    else:
        cells = layout.folds.astype(np.intp) * size + codes[layout.rows]
        held = np.bincount(cells, minlength=layout.n_folds * size).reshape(*layout.shape, size)
        used = np.array(
            [np.bincount(codes[blocks >= 0], minlength=size) for blocks in splits.blocks]
        )
        require(held.sum(axis=2) < used[:, None])

    columns = np.hstack([-scores, scores]) if size == 2 else scores
    best_two = np.partition(columns, -2, axis=1)[:, -2:]
    require(best_two[:, 1] - best_two[:, 0] > 1e-9)
    # A ranking is as sensitive to rounding between rows as a label is between classes. So that the
    # route is the same for every metric, this is skipped only where real fits would cost n of them.
    if not problem.is_leave_one_out or set(problem.responses) != {"predict"}:
        gaps = np.diff(np.sort(scores.T))
        require((gaps == 0) | (gaps > 1e-14))
    decisions = scores[:, 0] if size == 2 else scores
    labels = problem.labels(columns.argmax(axis=1), splits)
    return problem.asked_of({"predict": labels, "score": decisions, "decision_function": decisions})


@dataclass(frozen=True, kw_only=True)
class LeastSquares:
    """Ridge regression of Y on X, optionally after scaling X within each training set.

    `cutoff` is the relative singular value below which the real solver truncates.
    """

    X: Floats
    Y: Floats
    weights: Floats | None
    alpha: float
    has_intercept: bool
    is_scaled: bool
    scaler_weights: Floats | None
    cutoff: float
    plan: Sequence[Splits]

    def predict_refit(self, rows: Ints) -> Floats:
        """Return the predictions of the model fitted on all rows."""
        return np.asarray(self._table(rows)[:, : self._width] @ self._refit[0] + self._centres[1])

    def predict(self) -> list[Floats]:
        """Return the predictions of every family of splits, in the order of its layout."""
        at_once = [splits.is_leave_one_out and not self.is_scaled for splits in self.plan]
        others = [splits for splits, quick in zip(self.plan, at_once, strict=True) if not quick]
        found = iter(self._predict(others) if others else [])
        return [
            self._leave_one_out()[splits.layout.rows] if quick else next(found)
            for splits, quick in zip(self.plan, at_once, strict=True)
        ]

    def _predict(self, plan: Sequence[Splits]) -> list[Floats]:
        parts = []
        for batch in batches(plan, 2 * self._width * (self._width + self.Y.shape[1])):
            grams, diagonals = scaling = _training(self._moments, batch)
            if self._scaler_moments is not self._moments:
                scaling = _training(self._scaler_moments, batch)
            coefficients = self._solve(grams, diagonals, self._variances(*scaling))
            slopes = coefficients[:, int(self.has_intercept) :]
            parts.append(batch.predict(self.X, slopes))
            if self.has_intercept:
                intercepts = coefficients[:, 0] + self._centres[1] - self._centres[0] @ slopes
                parts[-1] += intercepts.repeat(batch.sizes, axis=0)
        return by_family(plan, parts)

    @property
    def _width(self) -> int:
        """The number of coefficients: the intercept's column of ones comes first."""
        return int(self.X.shape[1] + self.has_intercept)

    @cached_property
    def _centres(self) -> tuple[Floats, Floats]:
        # Any point near the data will do, since each split fits its own intercept.
        step = 1 + len(self.X) // 1000
        return self.X[::step].mean(axis=0) * self.has_intercept, self.Y[::step].mean(
            axis=0
        ) * self.has_intercept

    def _table(self, rows: Ints | slice) -> Floats:
        """Return rows of [1, X, Y], centred so that large offsets cost no precision."""
        X = self.X[rows] if isinstance(rows, slice) else self.X.take(rows, axis=0)
        table = np.empty((*X.shape[:-1], self._width + self.Y.shape[1]))
        table[..., 0] = 1
        np.subtract(X, self._centres[0], out=table[..., int(self.has_intercept) : self._width])
        np.subtract(self.Y[rows], self._centres[1], out=table[..., self._width :])
        return table

    def _cross_products(self, weights: Floats | None) -> Moments:
        """Return the weighted products of the features with all of the table's columns."""
        roots = None if weights is None else np.sqrt(weights)[:, None]
        width, n_columns = self._width, self._width + self.Y.shape[1]
        # A symmetric product costs half as much, but includes every pair of outputs.
        left = n_columns if n_columns <= 2 * width else width

        def products(rows: Ints) -> Floats:
            part = self._table(rows)
            if roots is not None:
                part *= roots[rows]
            return np.asarray((part[..., :left].swapaxes(1, 2) @ part)[:, :width])

        return Moments(products, (width, n_columns), self.plan)

    @cached_property
    def _moments(self) -> Moments:
        return self._cross_products(self.weights)

    @cached_property
    def _scaler_moments(self) -> Moments:
        if not self.is_scaled or np.array_equal(self.scaler_weights, self.weights):  # type: ignore[arg-type]
            return self._moments
        return self._cross_products(self.scaler_weights)

    @cached_property
    def _refit(self) -> Floats:
        gram, scaling = self._moments.everything[None], self._scaler_moments.everything[None]
        variances = self._variances(scaling, _diagonals(scaling))
        return self._solve(gram.copy(), _diagonals(gram), variances)

    def _variances(self, grams: Floats, diagonals: Floats) -> Floats:
        """Return what the scaler divides each squared feature by; scaling is a penalty."""
        if not self.is_scaled:
            return np.ones((len(grams), self.X.shape[1]))
        columns, counts = slice(1, self._width), grams[:, :1, 0]
        means = grams[:, 0, columns] / counts
        variances = _diagonals(grams)[:, columns] / counts - means**2
        require(variances * counts > _MARGIN * diagonals[:, columns])
        # The scaler leaves alone a feature whose spread is within rounding of its mean.
        require(variances > (10 * _EPS * np.maximum(counts, 1) * (means + self._centres[0])) ** 2)
        return np.asarray(variances)

    def _system(
        self, grams: Floats, diagonals: Floats, variances: Floats, slack: float = 1
    ) -> Floats:
        """Add the penalty in place, and decline unless every system is well conditioned."""
        systems, first = grams[:, : self._width, : self._width], int(self.has_intercept)
        diagonal = _diagonals(systems)
        margins = _MARGIN * diagonals
        largest = (diagonal[:, first:] / variances).sum(axis=1, keepdims=True)
        margins[:, first:] += (10 * self.cutoff) ** 2 * largest * variances
        diagonal[:, first:] += self.alpha * variances
        lowered = systems.copy()
        _diagonals(lowered)[:] -= margins / slack
        np.linalg.cholesky(lowered)
        return systems

    def _solve(self, grams: Floats, diagonals: Floats, variances: Floats) -> Floats:
        systems = self._system(grams, diagonals, variances)
        return np.asarray(np.linalg.solve(systems, grams[:, : self._width, self._width :]))

    def _leave_one_out(self) -> Floats:
        """Return each row's prediction without it: its residual over one less its leverage."""
        gram = self._moments.everything[None]
        known = _diagonals(gram), np.ones((1, self.X.shape[1]))
        root = np.linalg.cholesky(self._system(gram.copy(), *known)[0])
        width = self._width
        whiten = linalg.solve_triangular(root, np.eye(width), lower=True)
        leverages, residuals = np.empty(len(self.X)), np.empty(self.Y.shape)
        for rows in pieces(len(self.X)):
            features, outputs = np.hsplit(self._table(rows), [width])
            residuals[rows] = outputs - features @ self._refit[0]
            white = linalg.blas.dtrmm(1, whiten, features.T, lower=True).T
            leverages[rows] = np.einsum("ij,ij->i", white, white)
        slack = 1 - (leverages if self.weights is None else leverages * self.weights)
        # Leaving a row out shrinks the smallest eigenvalue by no more than its slack.
        require(slack > _MARGIN)
        self._system(gram.copy(), *known, slack=float(slack.min()))
        return self.Y - residuals / slack[:, None]


def _diagonals(grams: Floats) -> Floats:
    """Return a view of the diagonals."""
    view: Floats = np.einsum("sii->si", grams[:, :, : grams.shape[1]])
    return view


def _training(moments: Moments, batch: Batch) -> tuple[Floats, Floats]:
    """Return the training Gram matrices, and the diagonals that they were taken from."""
    grams, totals = moments.training(batch)
    return grams, _diagonals(totals)
