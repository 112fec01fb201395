"""The searches against scikit-learn's, over scorers, weights and routing."""

import pytest

from tests.random_searches import disagreement


@pytest.mark.parametrize("seed", range(16))
def test_a_random_search_is_scikit_learns(seed):
    assert disagreement(seed) == ""
