"""Print results from a serial run and from a real local cluster, and how often X was sent."""

import json

import joblib
import numpy as np
from distributed import Client, LocalCluster
from sklearn.tree import DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV


class Rows(list):
    """Rows that count how often the whole of them is pickled."""

    sent = 0

    def __reduce__(self):
        Rows.sent += 1
        return list, (list(self),)


def run(n_jobs):
    X = np.random.default_rng(0).standard_normal((200, 3))
    y, tree = X.sum(axis=1), DecisionTreeRegressor(random_state=0)
    measured = CVRiskEstimator(tree, widening="measured", n_jobs=n_jobs, verbose=1).fit(
        Rows(X.tolist()), y
    )
    ordinary = CVRiskEstimator(tree, n_jobs=n_jobs).fit(X, y)
    search = RiskGridSearchCV(tree, {"max_depth": [1, 4]}, n_jobs=n_jobs).fit(X, y)
    return [result.to_dict() for result in (measured.result_, ordinary.result_, search.report_)]


if __name__ == "__main__":
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(**options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        on_cluster = run(-1)
    print(json.dumps({"dask": on_cluster, "serial": run(None), "sent": Rows.sent}))
