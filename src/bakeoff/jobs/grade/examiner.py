"""Getting each answer and grading it: by rule where the case is clear, and else by the judge."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bakeoff.core import Case, Cause, Failure, Row, Usage
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.jobs.grade.rows import Graded, GradeFacts, grade_row
from bakeoff.jobs.grade.sheets import Answer, Sheet
from bakeoff.judges.against_reference import TOO_LONG, is_long
from bakeoff.judges.grading import grade_by_entailment, grade_by_prompt
from bakeoff.judges.grading_clear import Grade, final_answer, settle
from bakeoff.models.function import FunctionModel
from bakeoff.runs.asker import Asker
from bakeoff.runs.default_judge import EMBEDDED
from bakeoff.runs.systems import System


@dataclass(frozen=True)
class Examiner:
    engine: Engine
    students: Mapping[str, System]
    """Empty where the answers were given."""
    judge: Asker
    refuses_long_answers: bool

    async def row(self, position: int, sheet: Sheet) -> Row[GradeFacts]:
        graded = await together(self._graded(sheet, answer) for answer in sheet.answers)
        return grade_row(position, sheet.case, graded, self.judge.model.name)

    async def _graded(self, sheet: Sheet, answer: Answer) -> Graded:
        if sheet.unmatched:
            return Graded(answer, Failure(Cause.UNMATCHED, sheet.unmatched))
        if not sheet.case.references:
            return Graded(
                answer, Failure(Cause.MISSING, f"The key has no answer to question {sheet.case.id}.")
            )
        answering, judging = Usage(), Usage()
        text: str | Failure | None = answer.text
        if student := self.students.get(answer.system):
            said = await student.respond(self.engine, sheet.case, answer.system, answer.round - 1, answering)
            text = said if isinstance(said, Failure) else said.text
        if not isinstance(text, str):
            return Graded(
                answer, text or Failure(Cause.MISSING, f"{answer.system} has no answer."), answering
            )
        grade = await self._grade(sheet.case, final_answer(text), judging)
        return Graded(replace(answer, text=text), grade, answering, judging)

    async def _grade(self, case: Case, final: str, usage: Usage) -> Grade | Failure:
        if clear := settle(final, case.references):
            return clear
        ask = self.judge.bind(self.engine, usage)
        if self.judge.model.name == EMBEDDED:
            return (
                TOO_LONG
                if self.refuses_long_answers and is_long(final)
                else await grade_by_entailment(case, final, ask)
            )
        shows = any(turn.images for turn in case.messages) and not isinstance(self.judge.model, FunctionModel)
        grade = await grade_by_prompt(case, final, ask, show_images=shows)
        if not (shows and isinstance(grade, Failure) and grade.cause is Cause.REJECTED):
            return grade
        # The key is the authority, so a judge that takes no pictures can do without.
        grade = await grade_by_prompt(case, final, ask, show_images=False)
        return (
            grade
            if isinstance(grade, Failure)
            else replace(grade, rationale=f"(Without the picture.) {grade.rationale}")
        )
