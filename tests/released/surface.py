"""The public API as JSON, and the ways in which a later one breaks an earlier one."""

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


def abstract_methods(thing):
    return sorted(getattr(thing, "__abstractmethods__", ()))


def is_built_privately(thing):
    """Tell whether a constructor needs private arguments, so that no user's program calls it."""
    if not (inspect.isclass(thing) and inspect.isfunction(thing.__init__)):
        return False
    listed = inspect.signature(thing).parameters.values()
    return any(p.name.startswith("_") and p.default is p.empty for p in listed)


def signature_breaks(then, now):
    """List why a call that fitted the parameters `then` might not fit `now`."""

    def positional(listed):
        return [each for each in listed if "POSITIONAL" in each.rsplit(" ", 1)[1]]

    found = [f"removed or changed: {each}" for each in then if each not in now]
    if positional(now)[: len(positional(then))] != positional(then):
        found.append(f"reordered: {positional(now)}")
    added = [each for each in now if each not in then]
    return found + [f"required: {each}" for each in added if "=" not in each and each[0] != "*"]


def breaks(then, now):
    """List all that is no mere addition, between two surfaces of a class or function."""
    if "__init__" in now:
        then = {"__init__": ["self POSITIONAL_OR_KEYWORD"]} | then
    found = [f"{member} was removed" for member in then if member not in now]
    for member in then.keys() & now.keys():
        found += [f"{member}: {each}" for each in signature_breaks(then[member], now[member])]
    return found
