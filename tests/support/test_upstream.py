"""Only `_support/upstream.py` touches what is private to scikit-learn or joblib."""

import ast
import importlib
from pathlib import Path

import pytest

import sklearn_cvrisk

PACKAGE = Path(sklearn_cvrisk.__file__).parent
OTHERS = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "_support" / "upstream.py"})
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in OTHERS}
STACK = {"currentframe", "_getframe", "f_back", "f_locals"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def defined_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.id if isinstance(node, ast.Name) else node.attr


OURS = {name for tree in TREES.values() for name in defined_names(tree)}


def imported_paths(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def attribute_read(node):
    if isinstance(node, ast.Attribute):
        return node.attr
    is_lookup = isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr")
    return node.args[1].value if is_lookup and isinstance(node.args[1], ast.Constant) else ""


def trespasses(tree):
    """Yield private imports, private attributes that the package never defines, and frames."""
    for node in ast.walk(tree):
        for path in imported_paths(node):
            library, *parts = path.split(".")
            is_hidden = library in ("sklearn", "joblib") and any(map(is_private, parts))
            is_inside_joblib = library == "joblib" and len(parts) > 1  # its API is its top level
            if is_hidden or is_inside_joblib:
                yield path
        name = attribute_read(node)
        if name in STACK or (is_private(name) and name not in OURS):
            yield name


@pytest.mark.parametrize(
    "code",
    [
        "from sklearn.utils import _safe_indexing",
        "import sklearn.metrics._scorer",
        "from joblib.parallel import get_active_backend",
        "scorer._score_func",
        "getattr(scorer, '_scorers', None)",
        "inspect.currentframe()",
    ],
)
def test_the_check_sees_each_kind_of_use(code):
    assert list(trespasses(ast.parse(code)))


def test_no_other_module_reads_anything_private():
    found = [(path.name, name) for path, tree in TREES.items() for name in trespasses(tree)]
    assert found == []


def test_no_other_module_overrides_a_private_method():
    found = []
    for path in OTHERS:
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        for kind in (each for each in vars(module).values() if isinstance(each, type)):
            theirs = [base for base in kind.__mro__ if base.__module__.startswith("sklearn.")]
            inherited = {name for base in theirs for name in vars(base) if is_private(name)}
            for base in (base for base in kind.__mro__ if base.__module__ == module.__name__):
                methods = (name for name in vars(base) if callable(getattr(base, name, None)))
                found += [(base.__name__, name) for name in methods if name in inherited]
    assert found == []
