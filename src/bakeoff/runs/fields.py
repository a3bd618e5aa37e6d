"""The types of a run's other columns: as an imported file declares them, or else by what they hold."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.core import Case
from bakeoff.formats.comparator import CHUNKS
from bakeoff.runs.result import Result

MOST_CATEGORIES = 30
_LONGEST_STRING = 60
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE]-\d{1,3})?", re.ASCII)
"""Not 007, which is a name."""


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: str
    """One of LLM Comparator's thirteen."""
    domain: Sequence[Any] | None = None
    declared: bool = True

    @property
    def per_rating(self) -> bool:
        return self.type.startswith("per_rating")

    @property
    def per_model(self) -> bool:
        return "per_model" in self.type

    def value(self, case: Case) -> Any:
        value = case.fields.get(self.name)
        if self.declared:
            return [None, None] if value is None and self.per_model else value
        if self.type == "number":
            return float(text) if (text := as_words(value).strip()) else None
        return as_words(value)


def as_words(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fields_of(result: Result, positions: Iterable[int] | None = None) -> list[Field]:
    declared = {x.name: Field(x.name, x.type, x.domain) for x in result.run.details.imported.fields}
    seen: dict[str, set[str]] = {}
    types: dict[str, str] = {}
    for row in result.rows(positions):
        for name in row.case.fields:
            if name in declared or name == CHUNKS:
                continue
            text, values = as_words(row.case.fields[name]).strip(), seen.setdefault(name, set())
            if len(text) > _LONGEST_STRING:
                types[name] = "text"
            elif text and not _NUMBER.fullmatch(text):
                types.setdefault(name, "string")
            if text and len(values) <= MOST_CATEGORIES:
                values.add(text)
    inferred = []
    for name, values in seen.items():
        kind = types.get(name, "number" if values else "string")
        few = kind == "string" and 0 < len(values) <= MOST_CATEGORIES
        inferred.append(Field(name, "category" if few else kind, declared=False))
    return [*declared.values(), *inferred]
