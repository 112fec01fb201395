"""Have a worker die, or interrupt the parent, in the middle of slow fits. Print what is left."""

import json
import os
import signal
import sys
import time

import numpy as np
import psutil
from sklearn.dummy import DummyRegressor

from sklearn_cvrisk import CVRiskEstimator

PARENT, HOW = os.getpid(), sys.argv[1]


class Stopping(DummyRegressor):
    def fit(self, X, y):
        if y[0] != 0:  # in just one fold
            os.kill(*((os.getpid(), signal.SIGKILL) if HOW == "kill" else (PARENT, signal.SIGINT)))
        time.sleep(600)


signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.arange(20)
model = CVRiskEstimator(Stopping(), cv=[(rows[10:], rows[:10]), (rows[:10], rows[10:])], n_jobs=2)
try:
    model.fit(rows[:, None], rows % 7)
except (Exception, KeyboardInterrupt) as error:
    workers = [
        child
        for child in psutil.Process().children()
        if child.status() != "zombie" and "LokyProcess" in " ".join(child.cmdline())
    ]
    left = psutil.wait_procs(workers, timeout=10)[1]
    print(
        json.dumps(
            {
                "error": type(error).__name__,
                "notes": getattr(error, "__notes__", []),
                "left": len(left),
            }
        )
    )
