"""Ridge, LinearRegression and RidgeClassifier on many training sets, from Gram matrices.

The model needs one `alpha` and a direct solver, and neither `positive` nor
`class_weight="balanced"`. There may be as many features as rows, or 200 if that is more.

On an encoder's sparse output, `Ridge` iterates and stops short of the optimum. With
`closed_form="approximate"`, the same iterations run on each split's Gram matrix, unless stopping
short is worth over 0.1 standard errors. `LinearRegression` needs dense output and `drop`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import cg
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier

from ..._data.splits import Splits
from ..._support.checks import MAX_FITS
from ..._support.types import Floats, Ints, Responses
from ..data import take
from .encoding import Coordinates, Encoding
from .preprocessing import Steps, read_steps
from .problem import (
    ENTRY,
    FIT_CALL,
    TYPICAL_ROWS,
    Problem,
    is_matched,
    pays,
    require,
    require_agreement,
    require_no_outlier,
    training_sizes,
)
from .sums import Batch, Moments, batches, by_family, pieces

# A system is solved only if it stays positive definite when its diagonal is lowered by this
# share of the sums that it was subtracted from. That bounds its condition number and the
# cancellation together, to a relative error near 1e-16 / 1e-6.
_MARGIN = 1e-6
# The most that an iterative solver's stopping short may change the risk, in standard errors.
_MAX_GAP = 0.1
# About this many rows give the variance of the residuals, for that.
_RESIDUAL_ROWS = 2000
# Singular values must exceed the real solver's cutoff by this factor.
_CUTOFF_FACTOR = 10
# Rounding might swap two classes' scores, or two rows' scores, that are closer than these.
_CLASS_TIE, _ROW_TIE = 1e-9, 1e-14

# Rough costs, in the units of `FIT_CALL`. An iterative solver's few dozen passes over one value:
_SPARSE_FIT = 3000
# Singular values cost this many times as much as a Cholesky factor.
_SVD_EFFORT = 8
# Up to this many columns, Gram matrices are considered even if the rows are fewer.
_SMALL_WIDTH = 200


def applies(estimator: BaseEstimator, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with settings that the algebra matches."""
    steps = read_steps(estimator)
    if not is_matched(model := steps.model, Ridge, LinearRegression, RidgeClassifier):
        return False
    if type(model) is RidgeClassifier:
        if problem.targets.classes is None:
            return False
    elif problem.targets.y.dtype.kind not in "biuf":
        return False
    if problem.is_sparse or not set(problem.data.fit_params) <= set(steps.weight_names):
        return False
    if type(model) is LinearRegression and model.fit_intercept:
        # All of a feature's categories add up to the intercept's column.
        require([each.encoder.drop is not None for each in steps.branches if each.encoder])
    # Only the refit shows how many columns an encoder makes.
    return not steps.is_plain or (
        problem.X is not None and _is_quicker(steps, problem, problem.X.shape[1])
    )


def _is_quicker(
    steps: Steps, problem: Problem, width: int, encoding: Encoding | None = None
) -> bool:
    """Return whether Gram matrices pay: they don't if features outnumber training rows."""
    n_rows, classes = len(problem.targets), problem.targets.classes
    if width > max(n_rows, _SMALL_WIDTH):
        return False  # the real fits solve a much smaller system
    if problem.is_leave_one_out and steps.is_plain and steps.scaler is None:
        return True
    n_outputs = problem.targets.y[:1].size if classes is None else len(classes)
    trained = training_sizes(problem.families)

    if encoding is not None and steps.is_sparse:
        each_fit = _SPARSE_FIT * trained * encoding.stored_width * n_outputs
    else:
        # A real fit solves a system in the rows or in the columns, whichever are fewer.
        order = np.minimum(trained, width)
        effort = _SVD_EFFORT if getattr(steps.model, "solver", "svd") == "svd" else 1
        factoring = effort * order * (trained * width + order**2 / 3)
        products_with_y = 2 * trained * width * n_outputs
        copying = ENTRY / 2 * trained * (width + n_outputs)
        each_fit = factoring + products_with_y + copying
    preparation = 0 if encoding is None else encoding.preparation(trained)
    real_fits = (each_fit + FIT_CALL).sum() + preparation

    # All rows are summed once, and a listed training set's again.
    listed = [splits.train for splits in problem.families if splits.train is not None]
    n_summed = n_rows + sum(map(len, listed))
    products_per_column = width + 2 * n_outputs
    grams = n_summed * width * products_per_column
    each_system = 2 * width**2 * products_per_column + ENTRY * width * (width + n_outputs)
    n_systems = len(trained) + 1  # with the refit's
    return pays(grams + n_systems * each_system, real_fits)


def solve(refit: BaseEstimator, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits."""
    steps = read_steps(refit, is_fitted=True)
    model, targets, weights = steps.model, problem.targets, problem.weights(steps.weight_names[1])
    # What "auto" stands for is up to scikit-learn. On a sparse matrix it iterates.
    is_iterative = steps.is_sparse
    if type(model) is LinearRegression:
        require(not is_iterative)
    else:
        is_iterative = model.solver_ == "sparse_cg"
        require(problem.is_approximate if is_iterative else model.solver_ in ("cholesky", "svd"))
    encoding = Encoding(steps, problem)
    require(encoding.is_double and model.coef_.dtype == np.float64)
    require(steps.is_plain or _is_quicker(steps, problem, encoding.width, encoding))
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
        Y = targets.y.astype(float, copy=False).reshape(len(targets), -1)
        require_no_outlier(Y)

    # The cutoff of lstsq is `tol` in recent releases, and relative to the shape in older ones.
    cutoff = max(getattr(model, "tol", 0), max(encoding.X.shape) * np.finfo(float).eps)
    algebra = LeastSquares(
        encoding=encoding,
        Y=Y,
        weights=weights,
        alpha=float(getattr(model, "alpha", 0)),
        has_intercept=bool(model.fit_intercept),
        limits={"rtol": model.tol, "maxiter": model.max_iter} if is_iterative else None,
        cutoff=cutoff if type(model) is LinearRegression else 0.0,
        families=problem.families,
    )
    respond = refit.decision_function if is_classifier else refit.predict
    rows, theirs = problem.probe, respond(take(problem.data.X, problem.probe))
    require_agreement(algebra.predict_refit(rows), theirs, Y[rows])
    found = zip(algebra.predict(), problem.families, strict=True)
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
    require(best_two[:, 1] - best_two[:, 0] > _CLASS_TIE)
    # A ranking is as sensitive to rounding between rows as a label is between classes. So that the
    # route is the same for every metric, this is skipped only where real fits would cost n of them.
    if not problem.is_leave_one_out or set(problem.responses) != {"predict"}:
        gaps = np.diff(np.sort(scores.T))
        require((gaps == 0) | (gaps > _ROW_TIE))
    decisions = scores[:, 0] if size == 2 else scores
    labels = problem.labels(columns.argmax(axis=1), splits)
    return problem.asked_of({"predict": labels, "score": decisions, "decision_function": decisions})


@dataclass(frozen=True, kw_only=True)
class LeastSquares:
    """Ridge regression of Y on each training set's own encoding of X.

    `cutoff` is the relative singular value below which the real solver truncates. If it runs
    conjugate gradients, `limits` are the arguments that stop them.
    """

    encoding: Encoding
    Y: Floats
    weights: Floats | None
    alpha: float
    has_intercept: bool
    limits: dict[str, float | None] | None
    cutoff: float
    families: Sequence[Splits]

    def predict_refit(self, rows: Ints) -> Floats:
        """Return the predictions of the model fitted on all rows."""
        beta = self._refit.copy()
        beta[0] += self._centre
        if self.limits is not None:
            gaps = self.encoding.beta_of_refit() - beta
            self._require_near(self._moments.everything[None], gaps[None])
            beta += gaps
        return self.encoding.table(rows) @ beta

    def predict(self) -> list[Floats]:
        """Return the predictions of every family of splits, in the order of its layout."""
        at_once = [splits.is_leave_one_out and self.encoding.is_fixed for splits in self.families]
        others = [splits for splits, quick in zip(self.families, at_once, strict=True) if not quick]
        found = iter(self._predict(others) if others else [])
        return [
            self._leave_one_out()[splits.layout.rows] if quick else next(found)
            for splits, quick in zip(self.families, at_once, strict=True)
        ]

    def _predict(self, families: Sequence[Splits]) -> list[Floats]:
        if self.limits is not None:
            # On fewer rows than columns, the real solver iterates on another system.
            require(training_sizes(families) >= self.encoding.width)
            require(sum(map(len, families)) <= MAX_FITS)
        by_batch = []
        for batch in batches(families, 2 * int(np.prod(self._moments.shape))):
            beta = self._solve(*self._moments.training(batch), batch)
            beta[:, 0] += self._centre
            by_batch.append(self.encoding.predict(batch, beta))
        return by_family(families, by_batch)

    @cached_property
    def _centre(self) -> Floats:
        # Any point near Y will do, since each split fits its own intercept.
        return np.asarray(
            self.Y[:: 1 + len(self.Y) // TYPICAL_ROWS].mean(axis=0) * self.has_intercept
        )

    def _table(self, rows: Ints | slice) -> Floats:
        """Return rows of the table and of Y, centred so that large offsets cost no precision."""
        table = self.encoding.table(rows, n_spare=self.Y.shape[1])
        np.subtract(self.Y[rows], self._centre, out=table[..., self.encoding.width :])
        return table

    @cached_property
    def _moments(self) -> Moments:
        """The weighted products of the table's columns with each other, and with Y."""
        roots = None if self.weights is None else np.sqrt(self.weights)[:, None]
        width, n_columns = self.encoding.width, self.encoding.width + self.Y.shape[1]
        # A symmetric product costs half as much, but includes every pair of outputs.
        left = n_columns if n_columns <= 2 * width else width

        def products(rows: Ints) -> Floats:
            part = self._table(rows)
            if roots is not None:
                part *= roots[rows]
            return np.asarray((part[..., :left].swapaxes(1, 2) @ part)[:, :width])

        return Moments(products, (width, n_columns), self.families)

    @cached_property
    def _refit(self) -> Floats:
        """Beta at the optimum for all rows."""
        gram = self._moments.everything[None]
        return np.asarray(self._solve(gram, gram, None)[0])

    def _coordinates(self, batch: Batch | None) -> Coordinates:
        coordinates = self.encoding.coordinates(batch, float(self.has_intercept))
        if self.has_intercept:  # it absorbs the offsets, which would only cost precision
            coordinates.offsets[:, 1:] = 0
        return coordinates

    def _system(
        self, grams: Floats, totals: Floats, coordinates: Coordinates, slack: float = 1
    ) -> Floats:
        """Return the penalised systems in theta, declining unless all are well conditioned."""
        systems = coordinates.hessian(grams[:, :, : self.encoding.width])
        diagonal = _diagonals(systems)
        margins = _MARGIN * coordinates.squared().gradient(_diagonals(totals))
        margins[:, 1:] += (_CUTOFF_FACTOR * self.cutoff) ** 2 * diagonal[:, 1:].sum(
            axis=1, keepdims=True
        )
        diagonal[:, 1:] += self.alpha
        diagonal[coordinates.is_unused], margins[coordinates.is_unused] = 1, 0
        lowered = systems.copy()
        _diagonals(lowered)[:] -= margins / slack
        np.linalg.cholesky(lowered)
        return systems

    def _solve(self, grams: Floats, totals: Floats, batch: Batch | None) -> Floats:
        """Return beta for Gram matrices that were subtracted from `totals`."""
        coordinates = self._coordinates(batch)
        systems = self._system(grams, totals, coordinates)
        goals = coordinates.gradient(grams[:, :, self.encoding.width :])
        beta = coordinates.beta(np.linalg.solve(systems, goals))
        if self.limits is None or batch is None:
            return beta
        stopped = coordinates.beta(np.array(list(map(self._iterate, systems, goals))))
        self._require_near(grams, stopped - beta)
        return stopped

    def _iterate(self, system: Floats, goals: Floats) -> Floats:
        """Return theta from the real solver's iterations, which leave out the intercept."""
        means = system[1:, :1] / system[0, 0]
        centred, each = system[1:, 1:] - means * system[0, 1:], goals[1:] - means * goals[0]
        slopes = np.column_stack([cg(centred, goal, **self.limits or {})[0] for goal in each.T])
        return np.vstack([goals[:1] / system[0, 0] - means.T @ slopes, slopes])

    def _require_near(self, grams: Floats, gaps: Floats) -> None:
        """Decline if iterations stop so far from the optimum that it matters where they do.

        Rounding sends two runs of them apart by up to that distance. If it is the share e of the
        residuals, n rows' squared error changes by about 2 e + e^2 sqrt(n / 2) standard errors.
        """
        squares = (gaps * (grams[:, :, : self.encoding.width] @ gaps)).sum(axis=1) / grams[:, :1, 0]
        shares = np.sqrt(np.abs(squares) / self._residual_variances)
        require(2 * shares + shares**2 * np.sqrt(len(self.Y) / 2) <= _MAX_GAP)

    @cached_property
    def _residual_variances(self) -> Floats:
        rows = slice(None, None, 1 + len(self.Y) // _RESIDUAL_ROWS)
        features, outputs = np.hsplit(self._table(rows), [self.encoding.width])
        return np.asarray(np.var(outputs - features @ self._refit, axis=0))

    def _leave_one_out(self) -> Floats:
        """Return each row's prediction without it: its residual over one less its leverage.

        These are the residuals of PRESS (Allen 1974).
        """
        gram, width, n_rows = self._moments.everything[None], self.encoding.width, len(self.Y)
        coordinates = self._coordinates(None)
        root = np.linalg.cholesky(self._system(gram, gram, coordinates)[0])
        # In beta it is still triangular, since only the column of ones is added to the others.
        whiten = coordinates.beta(linalg.solve_triangular(root, np.eye(width), lower=True).T[None])
        leverages, residuals = np.empty(n_rows), np.empty(self.Y.shape)
        for rows in pieces(n_rows):
            features, outputs = np.hsplit(self._table(rows), [width])
            residuals[rows] = outputs - features @ self._refit
            white = linalg.blas.dtrmm(1, whiten[0].T, features.T, lower=True).T
            leverages[rows] = np.einsum("ij,ij->i", white, white)
        slack = 1 - (leverages if self.weights is None else leverages * self.weights)
        # Leaving a row out shrinks the smallest eigenvalue by no more than its slack.
        require(slack > _MARGIN)
        self._system(gram, gram, coordinates, slack=float(slack.min()))
        return self.Y - residuals / slack[:, None]


def _diagonals(grams: Floats) -> Floats:
    """Return a view of the diagonals."""
    view: Floats = np.einsum("sii->si", grams[:, :, : grams.shape[1]])
    return view
