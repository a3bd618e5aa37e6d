from collections.abc import Mapping, Sequence
from dataclasses import replace

from bakeoff.analysis.gate import GateDecision
from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.core import BakeoffError
from bakeoff.core.text import shorten
from bakeoff.display.blocks import Block, Note
from bakeoff.jobs.compare.blocks import blocks, headline
from bakeoff.jobs.compare.cautions import cautions
from bakeoff.jobs.compare.gates import rate_name
from bakeoff.jobs.compare.standing import Scored, credit_to_a, standing
from bakeoff.jobs.compare.summary import CompareFigures, summarise
from bakeoff.jobs.compare.why import leading_findings
from bakeoff.runs.findings.finder import prepare_why
from bakeoff.runs.findings.stored import stored_findings
from bakeoff.runs.pairwise.audits import chance_warnings
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import LEAST_JUDGED
from bakeoff.runs.tracking import MainFigure, Tracked
from bakeoff.store import Workspace


class CompareResult(PairResult[CompareFigures]):
    def summarise(self) -> CompareFigures:
        return summarise(self)

    def judged_share(self, figures: CompareFigures) -> float:
        return min(each.judged / max(1, each.judged + each.failed) for each in figures.criteria)

    def with_gate_unmet(self, figures: CompareFigures) -> CompareFigures:
        gates = [each.as_incomplete() for each in figures.gates]
        return replace(figures, gate=figures.gate and figures.gate.as_incomplete(), gates=gates)

    @property
    def gate(self) -> GateDecision | None:
        return self.figures.gate

    @property
    def failure_examples(self) -> Mapping[str, str]:
        return self.figures.failure_examples

    def cautions(self) -> list[str]:
        return [*chance_warnings(self), *cautions(self.run, self.figures)]

    def prepare(self) -> list[Block]:
        try:
            if not self.run.dry_run:
                prepare_why(self)
        except BakeoffError as error:  # the verdict stands without them
            return [Note(f"The judge's reasons could not be grouped. {error}")]
        return []

    def own_blocks(self) -> list[Block]:
        scores = (each.score for each in self.facts.values())
        return blocks(self.run, self.figures, scores, self.complete, stored_findings(self))

    def finding_blocks(self) -> list[Block]:
        return leading_findings(stored_findings(self))

    def main_figure(self) -> MainFigure | None:
        rate, winner = self.figures.win_rate_b, self.figures.winner
        verdict = f"{winner.upper()} is better" if winner else "too close to call"
        return MainFigure(f"B's {rate_name(self.run.details)}", rate, verdict=verdict) if rate else None

    def tracked(self) -> list[Tracked]:
        name, criteria = f"B's {rate_name(self.run.details)}", self.run.details.criteria
        if len(criteria) == 1:
            return [Tracked(name, "b", criterion=criteria[0].name)]
        return [Tracked(f"{name} on {shorten(x.name, 60)}", "b", criterion=x.name) for x in criteria]

    def tracked_values(self, facts: PairFacts) -> Sequence[float | None]:
        credits = map(credit_to_a(self.run.details), (each.score for each in facts.outcomes))
        return [None if each is None else 1 - each for each in credits]

    def quick_headline(self) -> Block:
        paths = (f"$.outcomes[{self.criterion_index}].score", "$.group")
        with Workspace(self.home) as workspace:
            own = standing(
                self.run, [Scored(*each) for each in workspace.runs.some_facts(self.run.id, *paths)]
            )
        return headline(self.run, own, self.run.status == "done" and own.judged_share >= LEAST_JUDGED)
