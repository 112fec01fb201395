"""The public API as JSON."""

import importlib
import inspect

MODULES = [
    f"sklearn_cvrisk{part}" for part in ("", ".losses", ".intervals", ".widenings", ".plots")
]


def public():
    """Yield the module, name and object of everything public."""
    for name in MODULES:
        module = importlib.import_module(name)
        for each in module.__all__:
            yield name, each, getattr(module, each)


def parameters(function):
    return [
        str(p.replace(annotation=p.empty)) + f" {p.kind.name}"
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_")
    ]


def surface(thing):
    """Return the parameters of a function, or of a class and of its own public members."""
    if not inspect.isclass(thing):
        return {"": parameters(thing)} if callable(thing) else {}
    members = dict.fromkeys(getattr(thing, "__dataclass_fields__", ()), None)
    for base in thing.__mro__[::-1]:
        if base.__module__.startswith("sklearn_cvrisk"):
            members |= {name: getattr(thing, name) for name in vars(base) if hasattr(thing, name)}
    return {
        name: parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else []
        for name, member in members.items()
        if name == "__init__" or not name.startswith(("_", "set_"))
    }


def is_built_privately(thing):
    """Tell whether a constructor needs private arguments, so that no user's program calls it."""
    if not (inspect.isclass(thing) and inspect.isfunction(thing.__init__)):
        return False
    listed = inspect.signature(thing).parameters.values()
    return any(p.name.startswith("_") and p.default is p.empty for p in listed)
