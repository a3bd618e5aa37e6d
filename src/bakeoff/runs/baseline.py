"""An earlier run as the A to a new run's B."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.core import Case, Cause, Failure, InputError, Row
from bakeoff.core.text import count
from bakeoff.runs.result import Result, load
from bakeoff.store import Workspace

NO_MATCH = Failure(Cause.MISSING, "The baseline run lacks this case.")


@dataclass(frozen=True, slots=True)
class Baseline:
    """An earlier run, lined up with the cases of a new one."""

    result: Result
    positions: Sequence[int | None]
    """For each new case, its position in the earlier run. Give `paired` a failure where there is none."""
    warnings: Sequence[str]

    def row(self, position: int, workspace: Workspace) -> Row[Any] | None:
        earlier = self.positions[position]
        if earlier is None:
            return None
        return workspace.runs.row(self.result.run.id, earlier, self.result.facts_type)


def match_baseline(name: str, job: str, cases: Iterable[Case]) -> Baseline:
    """Find each case in run `name` by its prompt, references, context and images, wherever its row is."""
    result = load(name)
    run = result.run
    if run.job != job:
        raise InputError(f"--baseline {name} is a {run.job} run. Give a {job} run: see `bakeoff runs`.")
    if run.status != "done":
        raise InputError(
            f"--baseline {name}: run {run.id} did not finish. Finish it, or give another's id: "
            "see `bakeoff runs`."
        )
    earlier = {row.position: (row.case.content_key, row.case.id) for row in result.rows()}
    new = [(case.content_key, case.id) for case in cases]
    positions: list[int | None] = [None] * len(new)
    unclaimed = dict(earlier)
    for parts in (2, 1):  # Among cases with the same content, the id decides first, and then the order.
        waiting: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for position, key in unclaimed.items():
            waiting[key[:parts]].append(position)
        for place, key in enumerate(new):
            if positions[place] is None and (queue := waiting.get(key[:parts])):
                positions[place] = claimed = queue.popleft()
                del unclaimed[claimed]
    if len(unclaimed) == len(earlier):
        raise InputError(
            f"--baseline {name}: run {run.id} ({run.source}) has none of these cases. "
            "A case is the same if its prompt, references, context and images are."
        )
    warnings = _mismatches(run.id, new, positions, earlier, len(unclaimed))
    if name == "last" and run.details.baseline:
        warnings.append(
            f"`last` was {run.id}, which had a baseline itself. To keep one baseline, give its id."
        )
    return Baseline(result, positions, warnings)


def _mismatches(
    run: str,
    new: Sequence[tuple[str, str]],
    positions: Sequence[int | None],
    earlier: Mapping[int, tuple[str, str]],
    dropped: int,
) -> list[str]:
    found = []
    if added := [key[1] for key, position in zip(new, positions, strict=True) if position is None]:
        found.append(
            f"Run {run} has no match for {count(len(added), 'case')}, the first being case {added[0]}. "
            "Those are left out of the difference, and a gate counts them as failures of A."
        )
    if dropped:
        found.append(f"Run {run} has {count(dropped, 'case')} that this one lacks. Those are left out.")
    copies = Counter(key[0] for key in new) | Counter(key[0] for key in earlier.values())
    if alike := sum(copies[key[0]] > 1 for key, at in zip(new, positions, strict=True) if at is not None):
        found.append(
            f"Content does not tell {count(alike, 'case')} from others, so id and then row order paired them."
        )
    return found
