"""Two stored runs, held against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bakeoff.core import InputError
from bakeoff.core.text import count
from bakeoff.runs.diff.change import Change, ChangedCase, change_in
from bakeoff.runs.diff.matching import match, seen_cases
from bakeoff.runs.diff.setup import setup_changes
from bakeoff.runs.result import Result, load
from bakeoff.runs.tracking import Tracked
from bakeoff.store.codec import as_json


@dataclass(frozen=True, slots=True)
class ChangedTexts:
    prompt: str
    response_before: str | None
    response_after: str | None


@dataclass(frozen=True, slots=True)
class Followed:
    """A value that both runs track."""

    before: Tracked
    after: Tracked
    change: Change


class Diff:
    def __init__(self, before: Result, after: Result) -> None:
        self.before, self.after = before, after
        shared = _shared_places(before, after)
        self.matching = match(seen_cases(before), seen_cases(after))
        self.setup = setup_changes(before.run, after.run)
        old, new = before.tracked(), after.tracked()
        self.followed = []
        for one, other in shared:
            # Higher is only the default, so it is enough that one of the runs was told otherwise.
            tracked = replace(new[other], better="lower") if old[one].better == "lower" else new[other]
            change = change_in(tracked, self.matching.pairs, (one, other))
            self.followed.append(Followed(old[one], tracked, change))

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it. The top-level figures are those of the first criterion or metric."""
        measures = [as_json(each.change) for each in self.followed]
        main = self.followed[0]
        texts = self.texts(main, main.change.changed)
        changed = [
            {**case, **as_json(each)} for case, each in zip(measures[0]["changed"], texts, strict=True)
        ]
        return {
            "job": self.after.run.job,
            "runs": [self.before.run.id, self.after.run.id],
            "setup": as_json(self.setup),
            "matched": len(self.matching.pairs),
            "added": [case.id for case in self.matching.added],
            "removed": [case.id for case in self.matching.removed],
            **measures[0],
            "changed": changed,
            "measures": measures,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        from bakeoff.display.terminal import as_text
        from bakeoff.runs.diff.blocks import diff_blocks

        return as_text(diff_blocks(self))

    # What follows is not part of the public API.

    def texts(self, followed: Followed, cases: Sequence[ChangedCase]) -> Iterator[ChangedTexts]:
        old = self.before.rows(case.position_before for case in cases)
        new = self.after.rows(case.position_after for case in cases)
        for one, other in zip(old, new, strict=True):
            responses = (
                one.case.responses.get(followed.before.system),
                other.case.responses.get(followed.after.system),
            )
            yield ChangedTexts(other.case.prompt_text, *responses)

    @property
    def warnings(self) -> list[str]:
        found = []
        if judging := [each.name for each in self.setup if each.is_of_the_judge]:
            found.append(
                f"The judge changed too ({', '.join(judging)}), so the change need not be the systems' doing."
            )
        if self.followed[0].after.criterion is not None:
            moved = sum(
                x.response_hashes.get("a") != y.response_hashes.get("a") for x, y in self.matching.pairs
            )
            if moved:
                found.append(
                    f"A's response differs in {count(moved, 'case')} too, and B is measured against A."
                )
        for each in (self.before, self.after):
            if each.run.status != "done":
                found.append(f"The run {each.run.id} did not finish, so it lacks some of its cases.")
            elif each.run.details.decided:
                found.append(
                    f"The run {each.run.id} stopped early, which overstates its lead. The cases that it "
                    "skipped count as missing from it."
                )
        for change in (each.change for each in self.followed):
            if change.failed_before or change.failed_after:
                found.append(
                    f"{change.name} leaves out the cases that failed: {change.failed_before:,} before, "
                    f"and {change.failed_after:,} after."
                )
        return found


def diff(before: Result | str, after: Result | str = "last") -> Diff:
    """What changed from one run to another. Each is a result, or a stored run's id or name."""
    return Diff(*(load(each) if isinstance(each, str) else each for each in (before, after)))


def _shared_places(before: Result, after: Result) -> list[tuple[int, int]]:
    """For each value that both track, its place in each run's `tracked`."""
    one, other = before.run, after.run
    if one.id == other.id:
        raise InputError(
            f"Both are the run {one.id}. A name means its latest run; `bakeoff runs` has the ids."
        )
    if one.job != other.job:
        raise InputError(
            f"{one.id} is a {one.job} run and {other.id} a {other.job} run. Give two of one job."
        )
    old, new = before.tracked(), after.tracked()
    if not old or not new:
        raise InputError(f"`diff` takes runs of compare, score or grade, and these are {one.job} runs.")
    places = {_key(each): place for place, each in enumerate(old)}
    shared = [(places[_key(each)], place) for place, each in enumerate(new) if _key(each) in places]
    if not shared and old[0].criterion is not None:  # the criterion was reworded, which the set-up shows
        return [(0, 0)]
    if not shared:
        first, second = (", ".join(each.name for each in tracked) for tracked in (old, new))
        raise InputError(
            f"The runs measure nothing in common: {one.id} has {first}, and {other.id} {second}."
        )
    for place_before, place_after in shared:
        if old[place_before].bounds != new[place_after].bounds:
            raise InputError(f"{new[place_after].name} is on another scale in {other.id} than in {one.id}.")
    return shared


def _key(tracked: Tracked) -> str:
    return tracked.name if tracked.criterion is None else tracked.criterion
