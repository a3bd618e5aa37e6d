"""An answer key, and finding an answer's entry in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bakeoff.core import Case
from bakeoff.core.text import shorten
from bakeoff.formats import Table, read_image
from bakeoff.formats.values import as_text
from bakeoff.jobs.grade import by_meaning
from bakeoff.judges.grading_clear import tidied

_PICTURES = (".jpg", ".jpeg", ".png")


def with_pictures(cases: Iterable[Case], table: Table) -> Iterator[Case]:
    """As in EQUATOR, a key with no `image` column finds a question's picture at images/ID.jpg beside it."""
    folder = Path(table.name).expanduser().parent / "images"
    wanted = table.column("id") and not table.column("image") and Path(table.name).expanduser().is_file()
    found = sorted(folder.iterdir()) if wanted and folder.is_dir() else []
    files = {path.stem: path for path in found if path.suffix.lower() in _PICTURES}
    return (
        replace(case, images=(read_image(files[case.id]),)) if case.id in files else case for case in cases
    )


def ids_of(table: Table) -> Iterator[str | None]:
    """As they were written. A case with none is known by its row's number, which must not pass for an id."""
    column = table.column("id")
    return ((column and (as_text(cells[column]) or "").strip()) or None for _, cells in table.records())


@dataclass(frozen=True, slots=True)
class Match:
    position: int | None
    how: str
    """`id`, `question` or `meaning`; or, with no position, why there is none."""


class Key:
    """Entries that are the same in every respect are one question."""

    def __init__(self, table: Table, cases: Iterable[Case]) -> None:
        self.entries: list[Case] = []
        self.positions: list[int] = []
        """For each of the table's rows, its entry."""
        self.has_ids = bool(table.column("id"))
        self._name = table.name
        self._by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._by_question: defaultdict[str, set[int]] = defaultdict(set)
        seen: dict[tuple[object, ...], int] = {}
        for case, id in zip(cases, ids_of(table), strict=False):
            position = seen.setdefault((case.messages, case.references, case.context), len(seen))
            if position == len(self.entries):
                self.entries.append(case)
            self.positions.append(position)
            if id:
                self._by_id[id].add(position)
            self._by_question[_spelling(case.prompt_text)].add(position)

    def find(self, asked: Sequence[tuple[str | None, str]]) -> list[Match]:
        """Each of `asked` is an id, or None, and a question, which may be empty."""
        found = {each: self._plainly(*each) for each in dict.fromkeys(asked)}
        reworded = [each for each, match in found.items() if match is None]
        numbered = {each: self._only(self._by_id.get(each[0] or "")) for each in reworded}
        for each, position in numbered.items():
            # Two files can both number their rows from 1, so an id alone does not outweigh another question.
            if position is not None and by_meaning.is_same(each[1], self.entries[position].prompt_text):
                found[each] = Match(position, "id")
        if left := [each for each in reworded if found[each] is None]:
            questions = [entry.prompt_text for entry in self.entries]
            nearest = by_meaning.look_up(self._name, questions, [question for _, question in left])
            for each, (question, problem) in zip(left, nearest, strict=True):
                position = None if problem else self._only(self._by_question[_spelling(question)])
                found[each] = Match(position, "meaning" if position is not None else problem or _TWICE)
        return [found[each] or Match(None, "") for each in asked]

    def _plainly(self, id: str | None, question: str) -> Match | None:
        numbered = self._by_id.get(id or "", set())
        if not question.strip():
            problem = "several entries" if numbered else "no entry"
            position = self._only(numbered)
            return Match(
                position,
                f"The key has {problem} with the id {shorten(id or '', 40)!r}." if position is None else "id",
            )
        same = self._by_question.get(_spelling(question))
        if not same:
            return None
        position = self._only(same & numbered or same)
        return Match(position, _TWICE if position is None else "id" if position in numbered else "question")

    @staticmethod
    def _only(positions: set[int] | None) -> int | None:
        return next(iter(positions)) if positions and len(positions) == 1 else None


_TWICE = "The key has this question more than once, with other answers or pictures. Give the answer its id."


def _spelling(question: str) -> str:
    return tidied(question).casefold()
