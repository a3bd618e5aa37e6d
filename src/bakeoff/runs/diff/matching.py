"""Which cases of two runs are the same case. They match by what they ask, whatever their ids and order."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bakeoff.runs.result import Result


@dataclass(frozen=True, slots=True)
class SeenCase:
    """What a diff keeps of a row, so that no run's texts are all in memory."""

    position: int
    id: str
    content: str
    group: str | None
    values: Sequence[float | None]
    """One for each of the run's `tracked`."""
    response_hashes: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Matching:
    pairs: list[tuple[SeenCase, SeenCase]]
    """Before and after, in the later run's order."""
    removed: list[SeenCase]
    added: list[SeenCase]


def seen_cases(result: Result) -> list[SeenCase]:
    seen = []
    for row in result.stored_rows():
        case = row.case
        hashes = {system: hash(text) for system, text in case.responses.items()}
        values = result.tracked_values(row.facts)
        seen.append(SeenCase(row.position, case.id, case.content_key, case.group_key, values, hashes))
    return seen


def match(before: Iterable[SeenCase], after: Iterable[SeenCase]) -> Matching:
    """Among copies of one case, those with the same responses pair first, then those with the same id."""
    pairs: list[tuple[SeenCase, SeenCase]] = []
    removed, added = list(before), list(after)
    for likeness in (_same_responses, _same_id, _same_content):
        waiting: defaultdict[object, deque[SeenCase]] = defaultdict(deque)
        for case in removed:
            waiting[likeness(case)].append(case)
        unmatched = []
        for case in added:
            if partners := waiting.get(likeness(case)):
                pairs.append((partners.popleft(), case))
            else:
                unmatched.append(case)
        removed, added = [case for left in waiting.values() for case in left], unmatched
    return Matching(
        sorted(pairs, key=lambda pair: pair[1].position), sorted(removed, key=lambda x: x.position), added
    )


def _same_responses(case: SeenCase) -> object:
    return case.content, *case.response_hashes.values()


def _same_id(case: SeenCase) -> object:
    return case.content, case.id


def _same_content(case: SeenCase) -> object:
    return case.content
