"""The public API of every release may be added to, and changed in no other way."""

import importlib
import json

import pytest

from tests.released import store
from tests.released.surface import abstract_methods, breaks, parameters, surface

FIRST = json.loads((store.FOLDER / "api.json").read_text())


def find(module, name):
    module = importlib.import_module(module)
    assert name in module.__all__
    return getattr(module, name)


def broken(version, path, members):
    now = surface(find(*path.split(":")))
    if store.answers(version)["api"][path]["is_built_privately"]:
        now["__init__"] = members["__init__"]
    return breaks(members, now)


@pytest.mark.parametrize("module", FIRST)
def test_first_signatures(module):
    for name, members in FIRST[module].items():
        assert broken("0.1.0", f"{module}:{name}", members) == [], name


@pytest.mark.parametrize("version", store.VERSIONS)
def test_released_signatures_and_abstract_methods(version):
    for path, then in store.answers(version)["api"].items():
        thing = find(*path.split(":"))
        assert broken(version, path, then["members"]) == [], path
        assert set(abstract_methods(thing)) <= set(then["abstract"]), path


@pytest.mark.parametrize(
    ("later", "allowed"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, new=0, *, newer=0, c=2, **more: 0, True),
        (lambda a, *, c=2: 0, False),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=1, c=2: 0, False),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
    ],
)
def test_only_additions_to_a_signature_pass(later, allowed):
    assert (not breaks(surface(lambda a, b=1, *, c=2: 0), surface(later))) == allowed


def test_only_additions_to_a_class_pass():
    method = parameters(lambda self: 0)
    assert not breaks({"a": []}, {"a": [], "b": method})
    assert not breaks({}, {"__init__": parameters(lambda self, new=0: 0)})
    assert breaks({}, {"__init__": parameters(lambda self, new: 0)})
    assert breaks({"a": []}, {})
    assert breaks({"a": []}, {"a": method})
    assert breaks({"a": method}, {"a": []})
