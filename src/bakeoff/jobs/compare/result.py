from collections.abc import Mapping
from dataclasses import replace

from bakeoff.analysis.gate import GateDecision
from bakeoff.core import BakeoffError
from bakeoff.display.blocks import Block, Note
from bakeoff.jobs.compare.blocks import blocks, headline
from bakeoff.jobs.compare.cautions import cautions
from bakeoff.jobs.compare.standing import Scored, standing
from bakeoff.jobs.compare.summary import CompareFigures, summarise
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import LEAST_JUDGED
from bakeoff.runs.themes.explaining import themes_of
from bakeoff.store import Workspace


class CompareResult(PairResult[CompareFigures]):
    def summarise(self) -> CompareFigures:
        return summarise(self)

    def judged_share(self, figures: CompareFigures) -> float:
        return min(each.judged / max(1, each.judged + each.failed) for each in figures.criteria)

    def with_gate_unmet(self, figures: CompareFigures) -> CompareFigures:
        return replace(figures, gate=figures.gate and figures.gate.as_incomplete())

    @property
    def gate(self) -> GateDecision | None:
        return self.figures.gate

    @property
    def failure_examples(self) -> Mapping[str, str]:
        return self.figures.failure_examples

    def cautions(self) -> list[str]:
        return cautions(self.run, self.figures)

    def prepare(self) -> list[Block]:
        try:
            if not self.run.dry_run and self.figures.reasons is None:
                themes_of(self)
        except BakeoffError as error:  # the verdict stands without them
            return [Note(f"The judge's reasons could not be grouped. {error}")]
        return []

    def own_blocks(self) -> list[Block]:
        return blocks(self.run, self.figures, (each.score for each in self.facts.values()), self.complete)

    def quick_headline(self) -> Block:
        paths = (f"$.outcomes[{self.criterion_index}].score", "$.group", "$.draw")
        with Workspace(self.home) as workspace:
            own = standing(
                self.run, [Scored(*each) for each in workspace.runs.some_facts(self.run.id, *paths)]
            )
        return headline(self.run, own, self.run.status == "done" and own.judged_share >= LEAST_JUDGED)
