from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bakeoff.core import BakeoffError, Row
from bakeoff.display.blocks import Block, Example, Examples, Note
from bakeoff.jobs.compare.examples import example_of, positions_to_quote
from bakeoff.jobs.compare.findings import cautions, findings, headline, side_name
from bakeoff.jobs.compare.rows import compare_record
from bakeoff.jobs.compare.summary import standing, stopped_early, summarise
from bakeoff.jobs.labels import RunLabels
from bakeoff.jobs.reasons.findings import theme_blocks, trait_blocks
from bakeoff.jobs.reasons.themes import theme_figures, themes_of
from bakeoff.jobs.result import Result
from bakeoff.jobs.trust import latest_audits
from bakeoff.store import Workspace

_FROM_EARLY_STOP = (
    "These cases come from a run that was told to stop early. The intervals here do not allow for that, and "
    "are too narrow: quote the original run's."
)


class CompareResult(Result):
    @property
    def labels(self) -> RunLabels:
        return RunLabels(self.home, self.facts)

    def summarise(self) -> dict[str, Any]:
        summary = summarise(self.run, self.facts, self.labels)
        inherited = [_FROM_EARLY_STOP] if self.run.details.get("from_early_stop") else []
        return {
            **summary,
            "reasons": theme_figures(self),
            "audits": latest_audits(self.run, self.home),
            "warnings": [*inherited, *cautions(summary)],
        }

    def prepare(self) -> list[Block]:
        try:
            if self.summary.get("reasons", "of a dry run") is None:
                themes_of(self)
        except BakeoffError as error:  # the verdict stands without them
            return [Note(f"The judge's reasons could not be grouped. {error}")]
        return []

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        return float(summary["judged"] / max(1, summary["judged"] + summary["failed"]))

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        why = theme_blocks(self) + trait_blocks(self)
        return findings(summary, (facts["score"] for facts in self.facts.values()), why)

    def quick_headline(self) -> Block:
        with Workspace(self.home) as workspace:
            figures = standing(self.run, workspace.runs.scores(self.run.id))
        return headline({**figures, "complete": self.is_complete(figures)})

    def refresh(self) -> None:
        super().refresh()
        self.__dict__.pop("_latest_labels", None)

    def describe(self, row: Row) -> Example:
        return example_of(row, *self._names)

    def examples(self) -> list[Examples]:
        return [
            Examples(title, [self.describe(row) for row in self.rows(positions)])
            for title, positions in positions_to_quote(self.facts).items()
            if positions
        ]

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        record = compare_record(row, self._latest_labels.get(row.position))
        return [record | {"stopped_early": True} if stopped_early(self.run) else record]

    @cached_property
    def _names(self) -> tuple[str, str]:
        return side_name(self.summary, "a"), side_name(self.summary, "b")

    @cached_property
    def _latest_labels(self) -> dict[int, float]:
        return self.labels.latest()
