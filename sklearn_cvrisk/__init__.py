"""How accurate is the model that you are shipping, give or take how much?"""

from . import _storage as _storage
from ._compare import Comparison, compare
from ._core.diagnostic import CVRiskWarning
from ._core.interval import Interval
from ._core.version import __version__ as __version__
from ._cross_val_interval import cross_val_interval
from ._estimator import CVRiskEstimator
from ._from_predictions import holdout_risk, out_of_fold_risk
from ._importance import Importance, cross_val_importance
from ._inference.estimates import Estimate
from ._ranking import Ranking, rank_models
from ._result import RiskResult
from ._search.refitting import search_report
from ._search.report import SearchReport
from ._search.searches import RiskGridSearchCV, RiskRandomizedSearchCV
from ._search.simplest import SimplestTied
from ._study.result import CoverageStudy
from ._study.study import coverage_study
from ._views.breakdown import Breakdown

__all__ = [
    "Breakdown",
    "CVRiskEstimator",
    "CVRiskWarning",
    "Comparison",
    "CoverageStudy",
    "Estimate",
    "Importance",
    "Interval",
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
    "out_of_fold_risk",
    "rank_models",
    "search_report",
]
