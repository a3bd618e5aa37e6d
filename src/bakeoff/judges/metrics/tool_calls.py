"""A response's tool calls against the reference's, call by call and in order."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from bakeoff.core import Case, InputError
from bakeoff.judges.metrics.text import Overlap

_FENCE = re.compile(r"\A```\w*\n|\n```\Z")


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: dict[str, Any]


def read_calls(text: str) -> list[Call] | None:
    """In Vertex's, OpenAI's, Anthropic's or Gemini's form. Prose holds no call; None is a malformed one."""
    text = _FENCE.sub("", text.strip())
    if not text.startswith(("{", "[")):
        return []
    try:
        value = json.loads(text)
        if isinstance(value, dict) and ("tool_calls" in value or "content" in value):
            blocks = value.get("content")
            value = value.get("tool_calls") or (blocks if isinstance(blocks, list) else [])
        entries = value if isinstance(value, list) else [value]
        return [_call(each) for each in entries if each.get("type") not in ("text", "thinking")]
    except (ValueError, AttributeError, RecursionError):
        return None


def _call(entry: Any) -> Call:
    call = entry.get("function") or entry.get("function_call") or entry.get("functionCall") or entry
    name = call.get("name")
    arguments: Any = next(
        (call[key] for key in ("arguments", "input", "args", "parameters") if key in call), {}
    )
    arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    if not (name and isinstance(name, str) and isinstance(arguments, dict)):
        raise ValueError
    return Call(name, arguments)


def check_references(case: Case) -> None:
    if any(read_calls(reference) is None for reference in case.references):
        raise InputError(
            f"Case {case.id}: the reference is not a tool call. "
            'Write it like {"tool_calls": [{"name": "search", "arguments": {"city": "Oslo"}}]}.'
        )


def valid(response: str, references: Sequence[str]) -> float:
    """Well formed. Making no call is valid only where a reference makes none."""
    calls = read_calls(response)
    return float(bool(calls) or (calls == [] and any(read_calls(each) == [] for each in references)))


def _matching(share: Callable[[dict[str, Any], dict[str, Any]], float]) -> Overlap:
    """A call that is missing, extra or to another tool scores 0."""

    def against(calls: list[Call], expected: list[Call]) -> float:
        scores = [
            share(made.arguments, wanted.arguments) if made and wanted and made.name == wanted.name else 0.0
            for made, wanted in zip_longest(calls, expected)
        ]
        return sum(scores) / len(scores) if scores else 1.0

    def measure(response: str, references: Sequence[str]) -> float:
        calls = read_calls(response)
        return 0.0 if calls is None else max(against(calls, read_calls(each) or []) for each in references)

    return measure


def _same(one: Any, other: Any) -> bool:
    """As JSON values: 1 equals 1.0, and not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _share(agrees: Callable[[Any, Any], bool]) -> Callable[[dict[str, Any], dict[str, Any]], float]:
    def share(made: dict[str, Any], wanted: dict[str, Any]) -> float:
        every = made.keys() | wanted.keys()
        return (
            sum(agrees(made[key], wanted[key]) for key in made.keys() & wanted.keys()) / len(every)
            if every
            else 1.0
        )

    return share


name_match = _matching(lambda made, wanted: 1.0)
key_match = _matching(_share(lambda one, other: True))
value_match = _matching(_share(_same))
