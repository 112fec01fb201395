"""The names and arguments that a release documented still exist."""

import importlib

import pytest

from tests.released import store
from tests.released.surface import surface

# Arguments of records that 0.4.0 renamed, as its changelog says. The attributes are still there.
RENAMED = {
    "Estimate.__init__": {"widened_interval"},
    "Comparison.__init__": {"widened_interval", "difference"},
    "Ranking.__init__": {"name"},
}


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
                kept = names(parameters) - RENAMED.get(f"{name}.{member}", set())
                assert kept <= names(now[member]), f"{path}.{member}"
