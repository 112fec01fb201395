"""What has been released keeps working. What is in released/ is added to, never changed."""

import gzip
import importlib
import inspect
import json
import pickle
from pathlib import Path

import pytest
import sklearn

from sklearn_cvrisk import compare
from tests.data import regression

FOLDER = Path(__file__).parent / "released"
API = json.loads((FOLDER / "api.json").read_text())
VERSIONS = sorted(path.name.removesuffix(".pickle.gz") for path in FOLDER.glob("*.pickle.gz"))


def parameters(function):
    return [
        str(p.replace(annotation=p.empty)) + f" {p.kind.name}"
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_")
    ]


def surface(thing):
    """Return the parameters of a function, or of a class and of its own public members."""
    if not inspect.isclass(thing):
        return {"": parameters(thing)}
    members = dict.fromkeys(getattr(thing, "__dataclass_fields__", ()), None)
    for base in thing.__mro__[::-1]:
        if base.__module__.startswith("sklearn_cvrisk"):
            members |= {name: getattr(thing, name) for name in vars(base) if hasattr(thing, name)}
    return {
        name: parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else []
        for name, member in members.items()
        if name == "__init__" or not name.startswith(("_", "set_"))
    }


@pytest.mark.parametrize("name", API)
def test_public_names_and_signatures(name):
    module = importlib.import_module(name)
    for each, members in API[name].items():
        assert each in module.__all__
        now = surface(getattr(module, each))
        for member, released in members.items():
            assert [parameter for parameter in now[member] if parameter in released] == released


def assert_holds(now, then):
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)


def load(version):
    return pickle.loads(gzip.decompress((FOLDER / f"{version}.pickle.gz").read_bytes()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", VERSIONS)
def test_stored_results_open_and_keep_their_json(version):
    results = load(version)["results"]
    for name, stored in json.loads((FOLDER / f"{version}.json").read_text()).items():
        assert_holds(results[name].to_dict(), stored)
        assert results[name].summary()
    risk = results["risk"]
    assert risk.reevaluate().risk == pytest.approx(risk.risk)
    assert compare(risk, risk, metric="r2").difference == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_models_open(version):
    stored = load(version)
    if stored["scikit-learn"] != sklearn.__version__:
        pytest.skip("Pickled models are promised only under the same scikit-learn.")
    X, y = regression(60)
    for model in pickle.loads(stored["models"]):
        assert model.score(X, y) == pytest.approx(model.fit(X, y).score(X, y), abs=0.05)
