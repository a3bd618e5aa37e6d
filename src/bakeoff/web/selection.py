"""The cases that a view lists: its filters and searches, and its order."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from bakeoff.core import InputError
from bakeoff.web.facets import Chart, Facet, Floats, Integers, Mask
from bakeoff.web.library import OpenRun
from bakeoff.web.state import FILTER, SEARCH, State

SEARCH_TITLES = {
    "all": "Prompt and responses",
    "prompt": "Prompt",
    "a": "Response A",
    "b": "Response B",
    "responses": "Responses",
    "rationales": "Rationales",
    "reasons": "Reasons",
}


@dataclass(frozen=True, slots=True)
class Chip:
    text: str
    remove: str


def search_title(column: str) -> str:
    return SEARCH_TITLES.get(column) or column.removeprefix("field:")


class Selection:
    """A filter that cannot be applied matches nothing, so that no view passes for filtered when it is not."""

    def __init__(self, run: OpenRun, state: State) -> None:
        self._run, self._state = run, state
        self.index, self.themes = run.index, run.themes
        self.problems: list[str] = []
        self.outcomes = self.index.outcomes(state.threshold)
        self.functions = self._function_charts()
        charts = (*self.index.charts, *self.functions.values())
        every = [self.outcomes, self.index.score_bins, self.index.tags, self.index.marks]
        every += [self.themes.facet(state.similarity)] if self.themes else []
        self.facets: dict[str, Facet] = {
            x.key: x for x in (*every, *(x for chart in charts for x in chart.facets))
        }
        self._none = np.zeros(self.index.size, bool)
        self._masks = {
            **{
                key: self.facets[key].mask(label, self.index.size) if key in self.facets else self._none
                for key, label in state.filters.items()
            },
            **{SEARCH + column: self._search(column, pattern) for column, pattern in state.searches.items()},
        }
        self.mask = self.without()

    def without(self, *keys: str) -> Mask:
        """A chart is drawn under every filter but its own, so that its other bars stay."""
        return reduce(
            np.logical_and, (mask for key, mask in self._masks.items() if key not in keys), ~self._none
        )

    def _function_charts(self) -> dict[str, Chart]:
        charts = {}
        for name, function in self._state.functions.items():
            try:
                charts[name] = self.index.function_chart(function)
                if self.index.snapshot.results_of(function).as_text:
                    self.problems.append(
                        f"{function.pattern} is no regular expression, so it is matched as text."
                    )
            except InputError as error:
                self.problems.append(str(error))
        return charts

    def _search(self, column: str, pattern: str) -> Mask:
        snapshot = self.index.snapshot
        try:
            if column == "reasons" and self.themes:
                found = self._run.matcher.match(self.themes.themes.phrases, ("phrase",), pattern, "search")
                mask = self.themes.with_phrases(found.values[:, 0].astype(bool))
            elif column == "all" or column in snapshot.searchable:
                found = snapshot.match(
                    ("prompt", *snapshot.responses) if column == "all" else (column,), pattern, "search"
                )
                mask = found.values.any(axis=1)
            else:
                return self._none
        except InputError as error:
            self.problems.append(str(error))
            return self._none
        if found.as_text:
            self.problems.append(f"{pattern} is no regular expression, so it was searched as text.")
        return mask

    def chips(self) -> list[Chip]:
        state = self._state
        named = [
            (FILTER + key, self.facets[key].title if key in self.facets else key, x)
            for key, x in state.filters.items()
        ]
        named += [
            (SEARCH + column, search_title(column), pattern) for column, pattern in state.searches.items()
        ]
        chips = [Chip(f"{title}: {value}", state.link({key: ""})) for key, title, value in named]
        if self._sort_key() is not None and (sort := state["sort"]):
            name = sort.removeprefix("-").partition(":")[2] or sort.removeprefix("-")
            chips.append(Chip(f"Sorted by {name} {'↓' if sort[0] == '-' else '↑'}", state.link({"sort": ""})))
        return chips

    def _sort_key(self) -> Floats | None:
        sort, theme = self._state["sort"], self._state.filters.get("theme")
        if not sort and self.themes and theme in self.themes.titles:
            return -self.themes.nearness[:, self.themes.titles.index(theme)]
        name = sort.removeprefix("-")
        key = self.index.sort_keys.get(name, self.facets[name].numbers if name in self.facets else None)
        return -key if key is not None and sort.startswith("-") else key

    def order(self) -> Integers:
        """The listed cases, as places in the index. Those with nothing to sort by go last."""
        chosen, key = np.flatnonzero(self.mask), self._sort_key()
        return chosen if key is None else chosen[np.argsort(key[chosen], kind="stable")]
