"""The pairwise protocols, by name."""

from collections.abc import Callable
from importlib.metadata import entry_points

from bakeoff.core import InputError
from bakeoff.judges.against_reference import AgainstReference
from bakeoff.judges.pairwise import PairwiseProtocol
from bakeoff.judges.prompted import PromptedProtocol
from bakeoff.judges.templates import Template, builtin_template
from bakeoff.judges.verdicts import SCALE, find_brackets, find_structured

ENTRY_POINT_GROUP = "bakeoff.protocols"

_VERDICT_SCHEMA = {
    "type": "object",
    "properties": {
        "reasoning": {"type": "string"},
        "reasons": {"type": "array", "items": {"type": "string"}},
        "verdict": {"type": "string", "enum": list(SCALE)},
    },
    "required": ["reasoning", "reasons", "verdict"],
    "additionalProperties": False,
}


def _default() -> PairwiseProtocol:
    labels = ", ".join(f'"{label}"' for label in SCALE)
    ask_again = f'Give your own final verdict alone, as {{"verdict": ...}} with one of {labels}.'
    return PromptedProtocol(
        "default", builtin_template("default"), find_structured, ask_again, _VERDICT_SCHEMA
    )


def _arena_hard() -> PairwiseProtocol:
    ask_again = "Give your own final verdict alone: one label in double square brackets, and no other word."
    template = builtin_template("arena_hard")
    return PromptedProtocol("arena_hard", template, find_brackets, ask_again, follows_up_on_none=True)


_BUILT_IN: dict[str, Callable[[], PairwiseProtocol]] = {
    "default": _default,
    "arena_hard": _arena_hard,
    "reference": AgainstReference,
}


def get_protocol(protocol: str | PairwiseProtocol, template: Template | None = None) -> PairwiseProtocol:
    found = _by_name(protocol) if isinstance(protocol, str) else protocol
    if template is None:
        return found
    if not hasattr(found, "with_template"):
        raise InputError(f"The {found.name} protocol has no prompt for --template to replace.")
    customised: PairwiseProtocol = found.with_template(template)
    return customised


def _by_name(name: str) -> PairwiseProtocol:
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if name not in plugins.names:
        raise InputError(
            f"There is no protocol {name!r}. Use one of: {', '.join([*_BUILT_IN, *plugins.names])}."
        )
    plugin: PairwiseProtocol = plugins[name].load()()
    return plugin
