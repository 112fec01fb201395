"""Every public function and method has a valid numpydoc docstring."""

import importlib
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

MODULES = ["", ".losses", ".intervals", ".widenings", ".plots"]
# A docstring, known sections in order, and every parameter with its type and meaning, in order.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR03", "PR04", "PR07", "PR10"}
CHECKS |= {"RT01", "RT03", "YD01"}
FROM_A_PAPER = "NestedCV CorrectedT ConservativeZ Normal ClopperPearson Wilson Skew HAC Bootstrap"


def public():
    """Yield the path of each public function and class, and of the library's own methods."""
    for module in (importlib.import_module(f"sklearn_cvrisk{name}") for name in MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path, thing
            for member, method in inspect.getmembers(thing, inspect.isroutine):
                is_ours = (getattr(method, "__module__", "") or "").startswith("sklearn_cvrisk")
                if inspect.isclass(thing) and is_ours and not member.startswith("_"):
                    yield f"{path}.{member}", method


PUBLIC = dict(public())


@pytest.mark.parametrize("path", PUBLIC)
def test_the_docstring_is_valid(path):
    checks, thing = CHECKS, PUBLIC[path]
    if thing.__doc__ is None:  # an override, which shows its base class's docstring
        assert inspect.getdoc(thing)
        return
    if hasattr(thing, "__dataclass_fields__") and "Parameters" not in thing.__doc__:
        # A record is read, not built, so its fields are documented as attributes.
        documented = ", ".join(
            each.name for each in NumpyDocString(inspect.getdoc(thing))["Attributes"]
        )
        fields = {name for name in thing.__dataclass_fields__ if not name.startswith("_")}
        assert fields <= set(documented.split(", "))
        checks = CHECKS - {"PR01"}
    assert [text for code, text in validate(path)["errors"] if code in checks] == []


@pytest.mark.parametrize("name", FROM_A_PAPER.split())
def test_a_published_method_names_its_paper(name):
    [thing] = [thing for path, thing in PUBLIC.items() if path.endswith(f".{name}")]
    sections = NumpyDocString(inspect.getdoc(thing))
    assert sections["Notes"] and sections["References"]
