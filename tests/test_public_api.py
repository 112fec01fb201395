"""The names and arguments that a release documented still exist."""

import importlib

import pytest

from tests.released import store
from tests.released.surface import surface


def names(parameters):
    return {each.partition(" ")[0].partition("=")[0] for each in parameters}


@pytest.mark.parametrize("version", store.VERSIONS)
def test_documented_names_and_arguments_exist(version):
    for path, then in store.answers(version)["api"].items():
        module, name = path.split(":")
        module = importlib.import_module(module)
        assert name in module.__all__
        now = surface(getattr(module, name))
        for member, parameters in then["members"].items():
            if member != "__init__" or not then["is_built_privately"]:
                assert names(parameters) <= names(now[member]), f"{path}.{member}"
