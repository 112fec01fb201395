"""Warnings are hidden in one thread, and the process's filters stay as they were."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from sklearn.linear_model import Ridge

from sklearn_cvrisk import cross_val_interval
from sklearn_cvrisk._support.quiet import quietly
from tests.data import regression


def test_overlapping_threads_leave_the_filters_as_they_were():
    before = list(warnings.filters)
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with quietly():
            first_in.set()
            assert second_in.wait(10)
        first_out.set()

    def second():
        assert first_in.wait(10)
        with quietly():
            second_in.set()
            assert first_out.wait(10)

    with ThreadPoolExecutor(2) as pool:
        for task in [pool.submit(first), pool.submit(second)]:
            task.result()
    assert warnings.filters == before


@pytest.mark.filterwarnings("error")
def test_other_threads_and_other_categories_still_warn():
    with quietly(UserWarning), ThreadPoolExecutor(1) as pool:
        warnings.warn("hidden", stacklevel=1)
        with pytest.raises(FutureWarning):
            warnings.warn("shown", FutureWarning, stacklevel=1)
        with pytest.raises(UserWarning):
            pool.submit(warnings.warn, "shown").result()
    with pytest.raises(UserWarning):
        warnings.warn("shown", stacklevel=1)


def test_a_resampled_scorer_on_the_threading_backend_leaves_the_filters_as_they_were():
    before = list(warnings.filters)
    with joblib.parallel_config(backend="threading"):
        cross_val_interval(Ridge(), *regression(), scoring="neg_median_absolute_error", n_jobs=2)
    assert warnings.filters == before
