"""The public surface of whichever Bakeoff is imported. Run this file under a release to record its own."""

import dataclasses
import enum
import inspect
import json
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

from typer.main import get_command

import bakeoff
from bakeoff import compat
from bakeoff.cli.app import app

# Classes that users get from a function. They do not make one, and most of its methods are internal.
RESULT_MEMBERS = ("to_dict", "to_pandas", "export")


def flags():
    return {
        name: sorted(flag for each in command.params for flag in each.opts if flag.startswith("-"))
        for name, command in get_command(app).commands.items()
    }


def routes():
    source = "".join(file.read_text() for file in Path(bakeoff.__file__).parent.glob("web/**/*.py"))
    return sorted(re.sub(r"\{[^}]*\}", "{}", path) for path in re.findall(r'Route\(\s*"([^"]+)"', source))


def arguments(function):
    """Each as its name, its kind, and whether it must be given."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception with no arguments of its own
        return []
    return [[each.name, each.kind.name, each.default is each.empty] for each in parameters]


def members(kind):
    if issubclass(kind, enum.Enum):
        return dict.fromkeys(kind.__members__)
    if kind is bakeoff.Result:
        return {name: arguments(getattr(kind, name)) for name in RESULT_MEMBERS}
    found = {"()": arguments(kind)}
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") and not hasattr(dict, name):
            found[name] = arguments(member) if inspect.isfunction(member) else None
    if dataclasses.is_dataclass(kind):
        found |= dict.fromkeys(each.name for each in dataclasses.fields(kind))
    return found


def public_names(module):
    if hasattr(module, "__all__"):
        return module.__all__
    own = inspect.getmembers(
        module, lambda each: getattr(each, "__module__", "").startswith("bakeoff.compat")
    )
    return [name for name, each in own if not name.startswith("_") and each.__module__ == module.__name__]


def names():
    adapters = [each.name for each in pkgutil.walk_packages(compat.__path__, "bakeoff.compat.")]
    modules = ["bakeoff", "bakeoff.stats", "bakeoff.testing", "bakeoff.extend"]
    found = {}
    for module in map(import_module, [*modules, *(each for each in adapters if "._" not in each)]):
        for name in public_names(module):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                found |= {f"{path}.{member}": each for member, each in members(value).items()}
            else:
                found[path] = arguments(value) if inspect.isfunction(value) else None
    return found


def options():
    return sorted(bakeoff.compare.__annotations__["options"].__args__[0].__annotations__)


if __name__ == "__main__":
    surface = {"flags": flags(), "routes": routes(), "options": options()}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in {**surface, **names()}.items()]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
