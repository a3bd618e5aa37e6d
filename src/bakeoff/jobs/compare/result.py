from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bakeoff.core import Row
from bakeoff.display.blocks import Block, Example, Examples
from bakeoff.jobs.compare.examples import example_of, positions_to_quote
from bakeoff.jobs.compare.findings import cautions, findings, side_name
from bakeoff.jobs.compare.rows import compare_record
from bakeoff.jobs.compare.summary import summarise
from bakeoff.jobs.labels import RunLabels
from bakeoff.jobs.result import Result


class CompareResult(Result):
    @property
    def labels(self) -> RunLabels:
        return RunLabels(self.home, self.facts)

    def summarise(self) -> dict[str, Any]:
        summary = summarise(self.run, self.facts, self.labels)
        return {**summary, "warnings": cautions(summary)}

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        return float(summary["judged"] / max(1, summary["judged"] + summary["failed"]))

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        return findings(summary, (facts["score"] for facts in self.facts.values()))

    def describe(self, row: Row) -> Example:
        return example_of(row, *self._names)

    def examples(self) -> list[Block]:
        return [
            Examples(title, [self.describe(row) for row in self.rows(positions)])
            for title, positions in positions_to_quote(self.facts).items()
            if positions
        ]

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        return [compare_record(row, self._latest_labels.get(row.position))]

    @cached_property
    def _names(self) -> tuple[str, str]:
        return side_name(self.summary, "a"), side_name(self.summary, "b")

    @cached_property
    def _latest_labels(self) -> dict[int, float]:
        return self.labels.latest()
