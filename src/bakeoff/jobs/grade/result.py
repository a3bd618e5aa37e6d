from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from bakeoff.analysis.gate import GateDecision
from bakeoff.core import Cause, Row
from bakeoff.display.blocks import Block, Example, Examples, Passage, Tone
from bakeoff.formats import Record, case_record, with_results
from bakeoff.jobs.grade.blocks import blocks
from bakeoff.jobs.grade.rows import GradeFacts, share_right
from bakeoff.jobs.grade.summary import GradeFigures, summarise
from bakeoff.runs.common_blocks import or_missing
from bakeoff.runs.result import Result

_TONES: dict[str, Tone] = {"right": "good", "wrong": "bad", "": "neutral"}


class GradeResult(Result[GradeFacts, GradeFigures]):
    facts_type = GradeFacts

    def summarise(self) -> GradeFigures:
        return summarise(self.run, self.facts)

    def judged_share(self, figures: GradeFigures) -> float:
        return min(each.graded / max(1, each.graded + each.failed) for each in figures.systems)

    def with_gate_unmet(self, figures: GradeFigures) -> GradeFigures:
        if not (figures.gate and figures.paired):
            return figures
        gate = figures.gate.as_incomplete()
        return replace(figures, gate=gate, paired=replace(figures.paired, gate=gate))

    @property
    def gate(self) -> GateDecision | None:
        return self.figures.gate

    @property
    def failure_examples(self) -> Mapping[str, str]:
        return self.figures.failure_examples

    def own_blocks(self) -> list[Block]:
        return blocks(self.figures, self.complete)

    def row_records(self, row: Row[GradeFacts]) -> Iterable[Record]:
        """One for each answer."""
        for answer, judgment in zip(row.facts.answers, row.judgments, strict=True):
            failure = answer.failure
            results = {
                "system": answer.system,
                "round": answer.round,
                "right": answer.right,
                "graded_by": answer.by,
                "explanation": judgment.rationale or None,
                "human_right": answer.human,
                "matched_by": answer.matched_by,
                "failure": failure and failure.cause.value,
                "failure_message": failure and failure.message,
            }
            columns = case_record(row.case, {judgment.subject: "response"})
            yield with_results({**dict.fromkeys(self._columns), **columns}, results)

    @cached_property
    def _columns(self) -> list[str]:
        """An unmatched answer's row lacks the key's own columns."""
        (first,) = self.rows([min(self.facts)])
        return list(case_record(first.case, {"": "response"}))

    def describe(self, row: Row[GradeFacts]) -> Example:
        case = row.case
        responses = [
            Passage(
                f"{each.subject}: {each.verdict or 'failed'}",
                or_missing(case.responses[each.subject]),
                _TONES[each.verdict],
            )
            for each in row.judgments
        ]
        remarks = [Passage("Key", ("\n".join(case.references)))] if case.references else []
        remarks += [
            Passage(f"On {each.subject}", (f"{each.failure.message}\n{each.failure.raw}".strip()), "bad")
            if each.failure
            else Passage(f"On {each.subject}", (each.rationale))
            for each in row.judgments
        ]
        return Example(f"Question {case.id}", (case.prompt_text), responses, remarks, case.images)

    def marks(self, facts: GradeFacts) -> list[str]:
        marks = []
        for each in facts.answers:
            if each.failure:
                marks.append("unmatched" if each.failure.cause is Cause.UNMATCHED else "failed")
            elif not each.right:
                marks.append(f"wrong: {each.system}")
            if None not in (each.right, each.human) and each.right != each.human:
                marks.append("false pass" if each.right else "false fail")
        return list(dict.fromkeys(marks))

    def numbers(self, facts: GradeFacts) -> dict[str, float | None]:
        return {"share right": share_right(facts.answers)}

    def examples(self) -> list[Examples]:
        rows = self.rows(each.position for each in self.figures.hardest)
        items = [self.describe(row) for row in rows]
        return [Examples("The hardest questions", items)] if items else []
