import heapq
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bakeoff.core import Judgment, Row
from bakeoff.display.blocks import Block, Example, Examples, Passage, Tone
from bakeoff.formats import case_record
from bakeoff.jobs.compare.examples import EXAMPLES_A_KIND, quoted
from bakeoff.jobs.compare.findings import side_name
from bakeoff.jobs.result import Result, with_results
from bakeoff.jobs.score.findings import findings, style_of
from bakeoff.jobs.score.rows import subject_of
from bakeoff.jobs.score.summary import Figure, figures_of, summarise
from bakeoff.judges.metrics.base import Scale


class ScoreResult(Result):
    @cached_property
    def figures(self) -> list[Figure]:
        return list(figures_of(self.run, list(self.facts.values())))

    @property
    def _is_pair(self) -> bool:
        return "a" in self.run.details["systems"]

    def summarise(self) -> dict[str, Any]:
        return summarise(self.run, self.facts, self.figures)

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        return float(1 - max(summary["failed"].values()) / self.run.cases)

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        return findings(summary, self.figures)

    def ratings(self, row: Row, side: str, metric: str) -> list[Judgment]:
        """The judge's repeats that have a rating, the one nearest to their mean first."""
        rated = [x for x in row.judgments if x.subject == subject_of(side, metric) and x.score is not None]
        middle = row.facts["sides"][side][metric].get("values", {}).get(metric, 0)
        return sorted(rated, key=lambda each: abs(each.score - middle))

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        endings = {"a": "_a", "b": "_b"} if self._is_pair else {"b": ""}
        results: dict[str, Any] = {}
        for side, ending in endings.items():
            results |= {each.name + ending: each.of(row.facts, side) for each in self.figures}
            for name, outcome in row.facts["sides"][side].items():
                if self.run.signature["prompt_hash"][name]:
                    rated = self.ratings(row, side, name)
                    results[f"{name}{ending}/explanation"] = rated[0].rationale if rated else None
                    results[f"{name}{ending}/spread"] = outcome.get("spread", {}).get(name)
                results[f"{name}{ending}/failure"] = ": ".join(outcome.get("failure", ())) or None
        columns = case_record(row.case, {side: f"response{ending}" for side, ending in endings.items()})
        return [with_results(columns, results)]

    def describe(self, row: Row) -> Example:
        case, responses = row.case, []
        remarks = [Passage("Reference", quoted("\n".join(case.references)))] if case.references else []
        for side, outcomes in row.facts["sides"].items():
            name = side_name(self.summary, side) if self._is_pair else self.run.details["systems"][side]
            tone: Tone = side if self._is_pair else "neutral"
            values = ((each, each.of(row.facts, side)) for each in self.figures)
            scores = ", ".join(f"{x.name} {value:{style_of(x)}}" for x, value in values if value is not None)
            responses.append(
                Passage(f"{name}: {scores}" if scores else name, quoted(case.responses[side]), tone)
            )
            who = f"{side.upper()}, " if self._is_pair else ""
            for metric, outcome in outcomes.items():
                if "failure" in outcome:
                    remarks.append(Passage(f"{who}{metric}: failed", outcome["failure"][1], "bad"))
                remarks += [
                    Passage(who + x.verdict, quoted(x.rationale)) for x in self.ratings(row, side, metric)
                ]
        return Example(f"Case {case.id}", quoted(case.prompt_text), responses, remarks, case.images)

    def marks(self, facts: Mapping[str, Any]) -> list[str]:
        failed = any("failure" in each for side in facts["sides"].values() for each in side.values())
        marks = ["failed"] if failed else []
        for figure in self.figures if self._is_pair else ():
            a, b = (self._merit(figure, facts, side) for side in "ab")
            if a is not None and b is not None and a != b and figure.name == figure.metric:
                marks.append(f"B {'better' if b > a else 'worse'}: {figure.name}")
        return marks

    def numbers(self, facts: Mapping[str, Any]) -> dict[str, float | None]:
        if not self._is_pair:
            return {each.name: each.of(facts, "b") for each in self.figures}
        pairs = {each.name: (each.of(facts, "a"), each.of(facts, "b")) for each in self.figures}
        return {f"{name}, B − A": None if a is None or b is None else b - a for name, (a, b) in pairs.items()}

    def _merit(self, figure: Figure, facts: Mapping[str, Any], side: str) -> float | None:
        value = figure.of(facts, side)
        return None if value is None else Scale(figure.bounds, figure.better).merit(value)

    def examples(self) -> list[Examples]:
        figure = self.figures[0]
        if self._is_pair:
            title = f"Where B fell furthest in {figure.name}"
            positions = [each["position"] for each in self.summary["paired"][figure.name]["regressions"]]
        else:
            title = f"The worst cases by {figure.name}"
            merits = {
                at: x for at, row in self.facts.items() if (x := self._merit(figure, row, "b")) is not None
            }
            positions = heapq.nsmallest(EXAMPLES_A_KIND, merits, key=merits.__getitem__)
        return [Examples(title, [self.describe(row) for row in self.rows(positions)])] if positions else []
