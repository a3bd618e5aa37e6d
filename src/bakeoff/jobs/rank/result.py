from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from bakeoff.core import Cause, Failure, InputError, Judgment, Row
from bakeoff.display.blocks import Block, Example, Passage
from bakeoff.jobs.compare.result import CompareResult
from bakeoff.jobs.compare.rows import compare_record, compare_row
from bakeoff.jobs.rank.findings import cautions, findings
from bakeoff.jobs.rank.summary import summarise
from bakeoff.jobs.result import Result, with_results
from bakeoff.jobs.scoring import explanation, outcome_of
from bakeoff.jobs.session import store_run
from bakeoff.store import Workspace


def subject_of(name_a: str, name_b: str) -> str:
    return f"{name_a} (A) against {name_b} (B)"


class RankResult(Result):
    @property
    def _names(self) -> list[str]:
        return list(self.run.details["systems"])

    def summarise(self) -> dict[str, Any]:
        summary = summarise(self.run, self.facts)
        return {**summary, "warnings": cautions(summary)}

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        games = summary["cases_a_pairing"] * (len(self._names) - 1)
        return float(1 - max(each["failed"] for each in summary["systems"]) / games)

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        return findings(summary, self._names)

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        """One for each game."""
        for game in row.facts["games"]:
            systems = {"system_a": self._names[game[0]], "system_b": self._names[game[1]]}
            yield with_results(compare_record(self._as_pair(row, game), None), systems)

    def describe(self, row: Row) -> Example:
        case = row.case
        responses = [Passage(name, text) for name, text in case.responses.items() if text is not None]
        remarks = [self._remark(row, *game) for game in row.facts["games"]]
        return Example(f"Case {case.id}", case.prompt_text, responses, remarks, case.images)

    def marks(self, facts: Mapping[str, Any]) -> list[str]:
        return ["failed"] if any(failure for *_, failure in facts["games"]) else []

    def comparison(self, a: int, b: int) -> CompareResult:
        """The games of two systems as a comparison, stored as a run of its own that no list shows."""
        first, second = sorted((a, b))
        if not 0 <= first < second < len(self._names):
            raise InputError(f"The run {self.run.id} has no pairing of systems {a} and {b}.")
        games = {
            position: game
            for position, facts in self.facts.items()
            for game in facts["games"]
            if game[:2] == [first, second]
        }
        run_id = f"{self.run.id}-{first}-{second}-{len(games)}"
        with Workspace(self.home) as workspace:
            try:
                return CompareResult(workspace.runs.get(run_id), self.home)
            except InputError:
                pass
        details = {
            **self.run.details,
            "parent": self.run.id,
            "systems": {"a": self._names[first], "b": self._names[second]},
        }
        cases = self.run.details["cases_a_pairing"]
        run = replace(self.run, id=run_id, job="compare", cases=cases, details=details, spending={})
        return CompareResult(store_run(run, self._pair_rows(games)), self.home)

    def _pair_rows(self, games: Mapping[int, list[Any]]) -> Iterator[Row]:
        for place, row in enumerate(self.rows(games)):
            yield replace(self._as_pair(row, games[row.position]), position=place)

    def _as_pair(self, row: Row, game: list[Any]) -> Row:
        first, second, _, failure = game
        responses = {
            side: row.case.responses[self._names[system]] for side, system in (("a", first), ("b", second))
        }
        # A `label` column says nothing of which two systems it is about.
        case = replace(row.case, responses=responses, label=None)
        given = failure and Failure(Cause(failure[0]), failure[1])
        judgments = self._judgments(row, first, second)
        return compare_row(row.position, case, judgments, self.run.signature["criteria"], score=given)

    def _judgments(self, row: Row, first: int, second: int) -> list[Judgment]:
        subject = subject_of(self._names[first], self._names[second])
        return [judgment for judgment in row.judgments if judgment.subject == subject]

    def _remark(self, row: Row, first: int, second: int, score: float | None, failure: list[str]) -> Passage:
        subject = subject_of(self._names[first], self._names[second])
        if score is None:
            return Passage(f"{subject}: failed", failure[1], "bad")
        outcome = {1.0: "A wins", 0.5: "a tie", 0.0: "B wins"}[outcome_of(score)]
        said = explanation(self._judgments(row, first, second), score)
        return Passage(f"{subject}: {outcome}", said)
