"""A view's state, which is its URL's query."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

FILTER, SEARCH, FUNCTION, COLUMN = "f.", "q.", "fn.", "col."
"""Prefixes: a chart's selected bar, a column's search, a custom function, and a column's visibility."""
TEXT_MODES = {"markdown": "Markdown", "raw": "Raw", "diff": "Word diff", "overlap": "Overlap"}


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    pattern: str
    counts: bool


PRELOADED = (
    Function("Word count", r"\w+", True),
    Function("Contains bulleted lists", r"(?m)^[ \t]*[*•-][ \t]", False),
    Function("Contains headings", r"(?m)^#{1,6}[ \t]+\S", False),
    Function("Contains URLs", r"https?://\S+", False),
    Function('Starts with "Sure"', r"^Sure\b", False),
)


class State:
    def __init__(self, query: Mapping[str, str]) -> None:
        self._query = {key: value for key, value in query.items() if value}
        self.filters = self._under(FILTER)
        self.searches = self._under(SEARCH)
        self.rows = int(self._number("rows", 25, 5, 500))
        self.page = int(self._number("page", 1, 1, 1e9))
        self.lines = int(self._number("lines", 7, 2, 20))
        self.threshold = self._number("threshold", 0.25, 0, 5)
        self.similarity = self._number("similarity", 0.8, 0, 1)
        self.opened = int(self._number("open", -1, -1, 1e12))
        self.text = self["text"] if self["text"] in TEXT_MODES else "markdown"
        self.functions = self._functions()
        self.function = self.functions.get(self["fn"])
        """The one whose matches are shown in the table."""

    def __getitem__(self, key: str) -> str:
        return self._query.get(key, "")

    def is_on(self, key: str, default: bool) -> bool:
        return self[key] == "1" if self[key] else default

    def shows(self, column: str, default: bool = True) -> bool:
        hidden = column.removeprefix("field:") in self["hide_columns"].split(",") and column.startswith(
            "field:"
        )
        return self.is_on(COLUMN + column, default and not hidden)

    @property
    def is_plain(self) -> bool:
        """Whether it is the run's first rows as they stand."""
        return not (self.filters or self.searches or self["sort"] or self.page > 1 or self.function)

    def link(self, changes: Mapping[str, object] | None = None) -> str:
        """A change of what is listed goes back to the first page."""
        changes = changes or {}
        relists = any(key.startswith((FILTER, SEARCH, "sort")) for key in changes)
        query = {**self._query, **({"page": ""} if relists else {}), **changes}
        return "?" + urlencode({key: value for key, value in query.items() if value not in ("", None)})

    def toggle(self, key: str, value: object) -> str:
        return self.link({key: "" if self[key] == str(value) else value})

    def cleared(self) -> str:
        return self.link({key: "" for key in self._query if key.startswith((FILTER, SEARCH))})

    def _under(self, prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): value for key, value in self._query.items() if key.startswith(prefix)
        }

    def _number(self, key: str, default: float, least: float, most: float) -> float:
        try:
            value = float(self[key])
        except ValueError:
            return default
        return default if math.isnan(value) else min(most, max(least, value))

    def _functions(self) -> dict[str, Function]:
        """Each is `count:PATTERN` or `any:PATTERN`. Anything else deletes a preloaded one of that name."""
        functions = {each.name: each for each in PRELOADED}
        for name, definition in self._under(FUNCTION).items():
            kind, _, pattern = definition.partition(":")
            if pattern:
                functions[name] = Function(name, pattern, kind == "count")
            else:
                functions.pop(name, None)
        return functions
