"""What is raced against what. "Stock" is cross_val_predict plus the refit."""

from functools import partial

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV

QUICKEST = {"widening": "auto", "closed_form": "approximate"}


def table(n_rows, n_features, classes=False):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    y = X[:, :4].sum(axis=1) + rng.standard_normal(n_rows)
    return X, (y > 0).astype(int) if classes else y


def stock(model, X, y):
    cv = (StratifiedKFold if is_classifier(model) else KFold)(10, shuffle=True, random_state=0)
    return cross_val_predict(model, X, y, cv=cv), clone(model).fit(X, y)


def wrapped(model, data, **settings):
    return partial(CVRiskEstimator(model, **settings).fit, *data)


def against_stock(model, *shape, **settings):
    data = table(*shape, classes=is_classifier(model))
    return wrapped(model, data, **settings), partial(stock, model, *data)


def against_one_fit(model, *shape):
    data = table(*shape, classes=is_classifier(model))
    return wrapped(model, data, **QUICKEST), partial(clone(model).fit, *data)


def against_real_fits(model, *shape, **settings):
    data = table(*shape, classes=is_classifier(model))
    return tuple(wrapped(model, data, closed_form=on, **settings) for on in ("approximate", False))


def many_outputs(n_outputs, **settings):
    return wrapped(Ridge(), (table(200, 10)[0], table(200, n_outputs)[0] ** 2), **settings)


def outputs_against_real_fits():
    return tuple(many_outputs(3000, closed_form=on) for on in (True, False))


def boosting():
    model = HistGradientBoostingClassifier(max_iter=40, early_stopping=False, random_state=0)
    data = table(20_000, 10, classes=True)
    return wrapped(model, data, **QUICKEST), wrapped(model, data)


def leave_one_out():
    data = table(100_000, 50)
    return wrapped(Ridge(), data, cv=LeaveOneOut()), partial(
        RidgeCV([1.0], store_cv_results=True).fit, *data
    )


def two_workers():
    forest, data = RandomForestClassifier(30, random_state=0), table(2000, 10, classes=True)
    return tuple(wrapped(forest, data, widening="measured", n_jobs=n) for n in (2, 1))


def search(model, name):
    data, grid = table(10_000, 20, classes=is_classifier(model)), {name: np.logspace(-4, 4, 100)}
    return tuple(partial(kind(model, grid).fit, *data) for kind in (RiskGridSearchCV, GridSearchCV))


LOGISTIC = {
    "Logistic": LogisticRegression(),
    "Scaler and logistic": make_pipeline(StandardScaler(), LogisticRegression()),
}

# Work, peer, the greatest ratio of times that is aimed for, rounds, and the two calls.
RACES = [
    (
        "Logistic, 50,000 × 30",
        "stock",
        1.05,
        31,
        partial(against_stock, LogisticRegression(), 50_000, 30),
    ),
    (
        "Logistic, 500 × 10",
        "stock",
        1.05,
        61,
        partial(against_stock, LogisticRegression(), 500, 10),
    ),
    (
        "Tree, 2,000 × 10",
        "stock",
        1.05,
        21,
        partial(against_stock, DecisionTreeClassifier(random_state=0), 2000, 10),
    ),
    ("Gradient boosting, `auto`, 20,000 × 10", "the default", 1.15, 21, boosting),
    *(
        (
            f"{name}, Newton, `auto`, {shape[0]:,} × {shape[1]}",
            "stock",
            target,
            rounds,
            partial(against_stock, model, *shape, **QUICKEST),
        )
        for shape, target, rounds in (((50_000, 30), 1 / 4, 11), ((500, 10), 1 / 3, 31))
        for name, model in LOGISTIC.items()
    ),
    *(
        (
            f"{name}, Newton, `auto`, 50,000 × 30",
            "one fit",
            None,
            11,
            partial(against_one_fit, model, 50_000, 30),
        )
        for name, model in LOGISTIC.items()
    ),
    (
        "Logistic, Newton, `nested_cv`, 100 × 5",
        "`closed_form=False`",
        1 / 20,
        3,
        partial(against_real_fits, LogisticRegression(), 100, 5, widening="nested_cv"),
    ),
    (
        "Ridge, `auto`, 100,000 × 50",
        "one fit",
        3,
        15,
        partial(against_one_fit, Ridge(), 100_000, 50),
    ),
    ("Ridge, 200 × 10, 3,000 outputs", "`closed_form=False`", 1, 7, outputs_against_real_fits),
    ("Ridge, 100,000 × 50", "stock", 1 / 3, 7, partial(against_stock, Ridge(), 100_000, 50)),
    (
        "Scaler and Ridge, 100,000 × 50",
        "stock",
        1 / 3,
        5,
        partial(against_stock, make_pipeline(StandardScaler(), Ridge()), 100_000, 50),
    ),
    ("Ridge, leave-one-out, 100,000 × 50", "`RidgeCV`, one alpha", 1.4, 11, leave_one_out),
    (
        "Ridge, `measured`, 20,000 × 50",
        "`closed_form=False`",
        1 / 10,
        7,
        partial(against_real_fits, Ridge(), 20_000, 50, widening="measured"),
    ),
    (
        "OLS, `nested_cv`, 100 × 20",
        "`closed_form=False`",
        1 / 30,
        11,
        partial(against_real_fits, LinearRegression(), 100, 20, widening="nested_cv"),
    ),
    (
        "KernelRidge, `measured`, 1,000 × 10",
        "`closed_form=False`",
        None,
        3,
        partial(against_real_fits, KernelRidge(kernel="rbf"), 1000, 10, widening="measured"),
    ),
    ("Random forest, `measured`, 2 workers", "1 worker", 1 / 1.7, 3, two_workers),
    (
        "Search of 100 logistic models, 10,000 × 20",
        "`GridSearchCV`",
        1.15,
        3,
        partial(search, LogisticRegression(), "C"),
    ),
    (
        "Search of 100 Ridge models, 10,000 × 20",
        "`GridSearchCV`",
        1.15,
        3,
        partial(search, Ridge(), "alpha"),
    ),
]
