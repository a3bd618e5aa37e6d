"""Which of a table's columns serves which field."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping

from bakeoff.core import InputError
from bakeoff.formats.source import excerpt, listing

ALIASES: Mapping[str, tuple[str, ...]] = {
    "prompt": ("question", "input", "input_text", "instruction"),
    "response_a": ("output_text_a", "output_1", "answer_a"),
    "response_b": ("output_text_b", "output_2", "answer_b"),
    "response": ("model_answer", "output", "prediction"),
    "reference": ("human_answer", "expected"),
    "label": (),
    "id": ("pair_id", "index"),
    "tags": ("source", "category"),
    "context": (),
    "image": (),
    "group": (),
}


def normalised(name: str) -> str:
    return re.sub(r"[\s_\-\u2010-\u2015\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


FIELDS = {normalised(field): field for field in ALIASES}
FIELD_OF = {normalised(name): field for field, aliases in ALIASES.items() for name in (field, *aliases)}


def header_words(mapped: Iterable[str] = ()) -> frozenset[str]:
    """Normalised names that mark a row as the header. Titles often say "Source" or "ID", so those do not."""
    telling = [name for name, field in FIELD_OF.items() if field not in ("id", "tags", "group")]
    return frozenset([*telling, *map(normalised, mapped)]) - {""}


class Columns:
    def __init__(self, table: str, header: tuple[str, ...], mapping: Mapping[str, str]) -> None:
        self._table = table
        self._header = header
        self._spellings: dict[str, list[str]] = {}
        for column in header:
            self._spellings.setdefault(normalised(column), []).append(column)
        self._mapped = {normalised(key): self._mapped_column(key, value) for key, value in mapping.items()}
        self.unused = {normalised(key): key for key in mapping if normalised(key) not in FIELDS}
        """Names given to --column that are no field, and that no job has asked for."""

    def find(self, name: str) -> str | None:
        key = normalised(name)
        if key in self._mapped:
            self.unused.pop(key, None)
            return self._mapped[key]
        field = FIELDS.get(key)
        if field is None or (name != field and name in self._header):
            return self._named(name)
        if field == "tags":
            return next(iter(self.tags()), None)
        found = self._spellings.get(key) or self._aliases(field)
        # An id only names a row, so the better of two aliases will do; the other is kept as a field.
        if len(found) > 1 and (field != "id" or normalised(found[0]) == normalised(found[1])):
            raise InputError(
                f"{self._table} has more than one column that could be the {field}: {listing(found)}. "
                f"Choose one, as in --column {shlex.quote(f'{field}={found[0]}')}."
            )
        return found[0] if found else None

    def need(self, name: str) -> str:
        column = self.find(name)
        if column is not None:
            return column
        field = FIELDS.get(normalised(name))
        aliases = f" (or {', '.join(ALIASES[field])})" if field and ALIASES[field] else ""
        raise InputError(
            f"{self._table} has no column {excerpt(name)}{aliases}. Its columns are {listing(self._header)}. "
            f"Rename one, or say which to use with --column {shlex.quote(f'{name}=COLUMN')}."
        )

    def tags(self) -> list[str]:
        if "tags" in self._mapped:
            return [column] if (column := self._mapped["tags"]) else []
        return [*self._spellings.get("tags", []), *self._aliases("tags")]

    def _aliases(self, field: str) -> list[str]:
        spelled = (
            column for alias in ALIASES[field] for column in self._spellings.get(normalised(alias), [])
        )
        return [column for column in spelled if column not in self._mapped.values()]

    def _named(self, name: str) -> str | None:
        if name in self._header:
            return name
        found = self._spellings.get(normalised(name), [])
        if len(found) > 1:
            raise InputError(
                f"{self._table} has more than one column that matches {excerpt(name)}: {listing(found)}. "
                "Give the exact name of one, or rename one."
            )
        return found[0] if found else None

    def _mapped_column(self, field: str, name: str) -> str | None:
        if not name:  # `--column image=` leaves the field unset
            return None
        column = self._named(name)
        if column is None:
            raise InputError(
                f"--column {field}={name}: {self._table} has no column {excerpt(name)}. Its columns are "
                f"{listing(self._header)}. Put the field first and the table's own column second."
            )
        return column
