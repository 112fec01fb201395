import os
from pathlib import Path

import pytest
import sklearn
from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# These fit many models, start workers or draw figures. The rest is the quick run.
SLOW = (
    *("differential/", "engine/", "inputs/", "plots/", "report/", "results/", "search/"),
    *("losses/test_scorers.py", "storage/test_released.py"),
    *("intervals/test_degenerate_samples.py", "widenings/test_fallback.py"),
    *("test_docs.py", "test_estimator.py", "test_importance.py", "test_ranking.py"),
    *("test_learning_curve.py", "test_study.py"),
)


# The tests say C, which every supported release takes. The manual and the docstrings may not.
ALLOW_C = pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")
# OptunaSearchCV calls a deprecated part of Optuna.
ALLOW_OPTUNA = pytest.mark.filterwarnings("ignore:`optuna.terminator`:FutureWarning")


def pytest_itemcollected(item):
    if item.path.name != "test_docs.py":
        item.add_marker(ALLOW_C)
        item.add_marker(ALLOW_OPTUNA)
    if item.path.relative_to(Path(__file__).parent).as_posix().startswith(SLOW):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(params=[False, True], ids=["no routing", "routing"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param
