import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from bakeoff.analysis.gate import GateDecision
from bakeoff.core import Judgment, Row
from bakeoff.display.blocks import Block, Example, Examples, Passage, Tone
from bakeoff.formats import Record, case_record, with_results
from bakeoff.jobs.score.blocks import blocks
from bakeoff.jobs.score.facts import ScoreFacts, subject_of
from bakeoff.jobs.score.measures import Measure, measures_of
from bakeoff.jobs.score.summary import ScoreFigures, TwoSystemFigures, summarise
from bakeoff.runs.common_blocks import EXAMPLES_PER_KIND, or_missing, side_name
from bakeoff.runs.result import Result

_TONES: dict[str, Tone] = {"a": "a", "b": "b"}


class ScoreResult(Result[ScoreFacts, ScoreFigures]):
    facts_type = ScoreFacts

    @cached_property
    def measures(self) -> list[Measure]:
        return measures_of(self.run, list(self.facts.values()))

    @property
    def _is_pair(self) -> bool:
        return "a" in self.run.details.systems

    def summarise(self) -> ScoreFigures:
        return summarise(self.run, self.facts, self.measures)

    def judged_share(self, figures: ScoreFigures) -> float:
        return 1 - max(figures.failed.values()) / self.run.cases

    def with_gate_unmet(self, figures: ScoreFigures) -> ScoreFigures:
        if isinstance(figures, TwoSystemFigures) and figures.gate:
            return replace(figures, gate=figures.gate.as_incomplete())
        return figures

    @property
    def gate(self) -> GateDecision | None:
        return self.figures.gate if isinstance(self.figures, TwoSystemFigures) else None

    @property
    def failure_examples(self) -> Mapping[str, str]:
        return self.figures.failure_examples

    def own_blocks(self) -> list[Block]:
        return blocks(self.run, self.figures, self.measures, self.complete)

    def ratings(self, row: Row[ScoreFacts], side: str, metric: str) -> list[Judgment]:
        """The judge's repeats that have a rating, the one nearest to their mean first."""
        rated = [x for x in row.judgments if x.subject == subject_of(side, metric) and x.score is not None]
        middle = row.facts.sides[side][metric].values.get(metric, 0)
        return sorted(rated, key=lambda each: abs((each.score or 0) - middle))

    def row_records(self, row: Row[ScoreFacts]) -> Iterable[Record]:
        endings = {"a": "_a", "b": "_b"} if self._is_pair else {"b": ""}
        results: Record = {}
        for side, ending in endings.items():
            results |= {each.name + ending: each.value(row.facts, side) for each in self.measures}
            for metric in self.run.details.metrics:
                name, outcome = metric.name, row.facts.sides[side][metric.name]
                if metric.digest:
                    rated = self.ratings(row, side, name)
                    results[f"{name}{ending}/explanation"] = rated[0].rationale if rated else None
                    results[f"{name}{ending}/spread"] = outcome.spread.get(name)
                failure = outcome.failure
                results[f"{name}{ending}/failure"] = failure and f"{failure.cause}: {failure.message}"
        columns = case_record(row.case, {side: f"response{ending}" for side, ending in endings.items()})
        return [with_results(columns, results)]

    def describe(self, row: Row[ScoreFacts]) -> Example:
        case, responses = row.case, []
        remarks = [Passage("Reference", "\n".join(case.references))] if case.references else []
        for side, outcomes in row.facts.sides.items():
            name = side_name(self.run.details, side) if self._is_pair else self.run.details.systems[side]
            values = ((each, each.value(row.facts, side)) for each in self.measures)
            scores = ", ".join(f"{x.name} {value:{x.style}}" for x, value in values if value is not None)
            title, tone = (
                f"{name}: {scores}" if scores else name,
                _TONES[side] if self._is_pair else "neutral",
            )
            responses.append(Passage(title, or_missing(case.responses[side]), tone))
            who = f"{side.upper()}, " if self._is_pair else ""
            for metric, outcome in outcomes.items():
                if outcome.failure:
                    remarks.append(Passage(f"{who}{metric}: failed", outcome.failure.message, "bad"))
                remarks += [Passage(who + x.verdict, x.rationale) for x in self.ratings(row, side, metric)]
        return Example(f"Case {case.id}", case.prompt_text, responses, remarks, case.images)

    def marks(self, facts: ScoreFacts) -> list[str]:
        failed = any(each.failure for side in facts.sides.values() for each in side.values())
        marks = ["failed"] if failed else []
        for measure in self.measures if self._is_pair else ():
            a, b = (measure.merit(facts, side) for side in "ab")
            if a is not None and b is not None and a != b and measure.name == measure.metric:
                marks.append(f"B {'better' if b > a else 'worse'}: {measure.name}")
        return marks

    def numbers(self, facts: ScoreFacts) -> dict[str, float | None]:
        if not self._is_pair:
            return {each.name: each.value(facts, "b") for each in self.measures}
        pairs = {each.name: (each.value(facts, "a"), each.value(facts, "b")) for each in self.measures}
        return {f"{name}, B − A": None if a is None or b is None else b - a for name, (a, b) in pairs.items()}

    def examples(self) -> list[Examples]:
        measure = self.measures[0]
        if isinstance(self.figures, TwoSystemFigures):
            title = f"Where B fell furthest in {measure.name}"
            positions = [each.position for each in self.figures.paired[measure.name].regressions]
        else:
            title = f"The worst cases by {measure.name}"
            merits = {at: x for at, row in self.facts.items() if (x := measure.merit(row, "b")) is not None}
            positions = heapq.nsmallest(EXAMPLES_PER_KIND, merits, key=merits.__getitem__)
        return [Examples(title, [self.describe(row) for row in self.rows(positions)])] if positions else []
