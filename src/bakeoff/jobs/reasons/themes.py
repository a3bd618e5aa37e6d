"""A run's themes, as they are kept with it."""

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.jobs.reasons.clustering import MEMBER
from bakeoff.jobs.reasons.phrases import winner_of
from bakeoff.jobs.result import Result
from bakeoff.store import Workspace

__all__ = ["MEMBER", "Themes", "save_themes", "store_themes", "stored_themes", "theme_figures", "themes_of"]

EXAMPLES_A_THEME = 3
_WHOLE, _FIGURES = "themes", "theme_figures"


@dataclass(frozen=True)
class Themes:
    titles: list[str] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    similarities: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))
    """A row for each phrase and a column for each title."""
    cases: dict[int, list[int]] = field(default_factory=dict)
    """Each case's phrases, by its position and their place in `phrases`."""
    notes: list[str] = field(default_factory=list)

    def members(self, threshold: float = MEMBER) -> list[list[int]]:
        """For each theme, the positions of the cases with a phrase in it."""
        positions = np.repeat(list(self.cases), [len(each) for each in self.cases.values()]).astype(int)
        inside = self.similarities[[row for each in self.cases.values() for row in each]] >= threshold
        return [np.unique(positions[column]).tolist() for column in inside.T]

    def of_case(self, position: int) -> list[tuple[str, list[float]]]:
        return [(self.phrases[row], self.similarities[row].tolist()) for row in self.cases.get(position, ())]


def themes_of(result: Result) -> Themes:
    """Found locally on first use, and then stored. A run that is still going has none yet."""
    from bakeoff.jobs.reasons.job import explain

    if theme_figures(result) is None:
        explain(result)
    return stored_themes(result) or Themes()


def stored_themes(result: Result) -> Themes | None:
    with Workspace(result.home) as workspace:
        body = workspace.runs.attachment(result.run.id, _WHOLE)
    if body is None:
        return None
    shape = len(body["phrases"]), len(body["titles"])
    similarities = np.frombuffer(b64decode(body["similarities"]), "<f8").reshape(shape)
    cases = {int(position): rows for position, rows in body["cases"].items()}
    return Themes(body["titles"], body["phrases"], similarities, cases, body["notes"])


def theme_figures(result: Result) -> dict[str, Any] | None:
    """A summary's `reasons`, or None if they have not been found yet. It is small, unlike the whole."""
    with Workspace(result.home) as workspace:
        figures: dict[str, Any] | None = workspace.runs.attachment(result.run.id, _FIGURES)
    return figures


def store_themes(
    result: Result, titles: Sequence[str], by_case: Mapping[int, Sequence[tuple[str, Sequence[float]]]]
) -> None:
    """Keep themes that another tool found: each case's phrases, with a similarity to each title."""
    rows: dict[tuple[str, tuple[float, ...]], int] = {}
    cases = {
        position: [rows.setdefault((phrase, tuple(values)), len(rows)) for phrase, values in phrases]
        for position, phrases in by_case.items()
        if phrases
    }
    similarities = np.array([values for _, values in rows], float).reshape(len(rows), len(titles))
    save_themes(result, Themes(list(titles), [phrase for phrase, _ in rows], similarities, cases))


def save_themes(result: Result, themes: Themes) -> None:
    body = {
        "titles": themes.titles,
        "phrases": themes.phrases,
        "similarities": b64encode(themes.similarities.astype("<f8").tobytes()).decode(),
        "cases": themes.cases,
        "notes": themes.notes,
    }
    figures = _figures(result, themes)
    with Workspace(result.home) as workspace:
        workspace.runs.attach(result.run.id, _WHOLE, body)
        workspace.runs.attach(result.run.id, _FIGURES, figures)
    result.refresh()


def _figures(result: Result, themes: Themes) -> dict[str, Any]:
    members = themes.members()
    listed = []
    for column, (title, positions) in enumerate(zip(themes.titles, members, strict=True)):
        winners = Counter(winner_of(result.facts[position]["score"]) for position in positions)
        examples = _examples(themes, column, positions)
        ids = (row.case.id for row in result.rows(examples.values()))
        listed.append(
            {
                "title": title,
                "favoured_a": winners[1],
                "favoured_b": winners[-1],
                "examples": [{"phrase": text, "id": each} for text, each in zip(examples, ids, strict=True)],
            }
        )
    return {
        "themes": listed,
        "cases": len(themes.cases),
        "in_no_theme": len(themes.cases.keys() - {position for each in members for position in each}),
        "notes": themes.notes,
    }


def _examples(themes: Themes, column: int, positions: Sequence[int]) -> dict[str, int]:
    """The commonest phrases that add to the title, each with a case that gave it."""
    inside = themes.similarities[:, column] >= MEMBER
    uses: Counter[str] = Counter()
    first: dict[str, int] = {}
    for position in positions:
        for row in themes.cases[position]:
            if inside[row]:
                uses[themes.phrases[row]] += 1
                first.setdefault(themes.phrases[row], position)
    title = themes.titles[column].lower()
    ranked = sorted(uses, key=lambda phrase: (phrase.lower() == title, -uses[phrase]))
    return {phrase: first[phrase] for phrase in ranked[:EXAMPLES_A_THEME]}
