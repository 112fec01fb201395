"""How accurate is the model that you are shipping, give or take how much?"""

from . import _storage as _storage
from ._compare import compare, rank_models
from ._cross_val_importance import cross_val_importance
from ._cross_val_interval import cross_val_interval
from ._data.forward import ForwardSplit
from ._early_stopping import EarlyStopping
from ._estimator import CVRiskEstimator
from ._from_predictions import holdout_risk, mean_interval, out_of_fold_risk
from ._learning_curve_interval import learning_curve_interval
from ._pool_runs import pool_runs
from ._records.context import CVRiskWarning
from ._records.estimate import Estimate, Interval
from ._results.breakdown import Breakdown
from ._results.choices import Comparison, Ranking, SearchReport
from ._results.coverage import CoverageStudy
from ._results.importance import Importance
from ._results.learning_curve import LearningCurve
from ._results.risk import RiskResult
from ._search.search_report import search_report
from ._search.searches import RiskGridSearchCV, RiskRandomizedSearchCV, SimplestTied
from ._study import coverage_study
from ._version import __version__ as __version__

__all__ = [
    "Breakdown",
    "CVRiskEstimator",
    "CVRiskWarning",
    "Comparison",
    "CoverageStudy",
    "EarlyStopping",
    "Estimate",
    "ForwardSplit",
    "Importance",
    "Interval",
    "LearningCurve",
    "Ranking",
    "RiskGridSearchCV",
    "RiskRandomizedSearchCV",
    "RiskResult",
    "SearchReport",
    "SimplestTied",
    "compare",
    "coverage_study",
    "cross_val_importance",
    "cross_val_interval",
    "holdout_risk",
    "learning_curve_interval",
    "mean_interval",
    "out_of_fold_risk",
    "pool_runs",
    "rank_models",
    "search_report",
]
