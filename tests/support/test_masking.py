"""Credentials among parameters are masked, and nothing else is."""

from functools import partial

import pytest
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline

from sklearn_cvrisk._support.strategies import holds_secret, masked
from sklearn_cvrisk.losses import FunctionLoss


def judged(y, p, api_key=None):
    return -abs(y - p).mean()


@pytest.mark.parametrize(
    "name", ["key", "llm__api_key", "apiKey", "APIKEY", "hf_token", "client_secret", "db_password"]
)
def test_a_credential_is_masked(name):
    assert masked({name: "s3cr3t", "alpha": 1}) == {name: "***", "alpha": 1}


def test_other_parameters_are_the_same_object():
    params = {"token_pattern": r"\w+", "max_tokens": 5, "monkey": "a", "key__C": 1, "key": None}
    assert masked(params) is params and not holds_secret(params)


@pytest.mark.parametrize(
    "holder",
    [
        [{"headers": {"Authorization": "s3cr3t"}}],
        partial(judged, api_key="s3cr3t"),
        make_scorer(judged, api_key="s3cr3t"),
        Pipeline([("step", FunctionLoss(partial(judged, api_key="s3cr3t")))]),
    ],
)
def test_a_credential_is_found_at_any_depth(holder):
    assert holds_secret(holder)
    assert "s3cr3t" not in repr(masked(holder)) and "***" in repr(masked(holder))
