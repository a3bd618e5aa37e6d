"""Getting each answer and grading it: by rule where that is certain, and else by the judge."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bakeoff.core import Case, Cause, Failure, Response, Row, Usage
from bakeoff.core.case import images_shown
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.jobs.grade.rows import Graded, GradeFacts, grade_row
from bakeoff.jobs.grade.sheets import Answer, Sheet
from bakeoff.judges.against_reference import TOO_LONG, is_long
from bakeoff.judges.grading import grade_by_entailment, grade_by_probability, grade_by_prompt
from bakeoff.judges.marking.algebra import Algebra
from bakeoff.judges.marking.outcome import Doubt, Grade
from bakeoff.judges.marking.question import FREE_TEXT
from bakeoff.judges.marking.wording import final_answer
from bakeoff.judges.pairwise import Ask
from bakeoff.models.own import OwnModel
from bakeoff.runs.asker import Asker
from bakeoff.runs.default_judge import EMBEDDED
from bakeoff.runs.local_judge import is_local
from bakeoff.runs.systems import System


@dataclass(frozen=True)
class Examiner:
    engine: Engine
    students: Mapping[str, System]
    """Empty where the answers were given."""
    judge: Asker
    judge_was_named: bool
    algebra: Algebra

    async def row(self, position: int, sheet: Sheet) -> Row[GradeFacts]:
        graded = await together(self._graded(sheet, answer) for answer in sheet.answers)
        return grade_row(position, sheet.case, graded, self.judge.name)

    async def _graded(self, sheet: Sheet, answer: Answer) -> Graded:
        case = sheet.case
        if sheet.unmatched:
            return Graded(answer, Failure(Cause.UNMATCHED, sheet.unmatched))
        if not case.references:
            return Graded(answer, Failure(Cause.MISSING, f"The key has no answer to question {case.id}."))
        answering, judging = Usage(), Usage()
        if student := self.students.get(answer.system):
            repeat, among = case.copy + answer.round - 1, self.students.values()
            said = await student.respond(self.engine, case, answer.system, repeat, answering, among)
            if isinstance(said, Failure):
                return Graded(answer, said, answering)
            answer = replace(answer, text=said.text, whole=None if said == Response(said.text) else said)
        if answer.text is None:
            return Graded(answer, Failure(Cause.MISSING, f"{answer.system} has no answer."), answering)
        return Graded(
            answer, await self._grade(sheet, final_answer(answer.text), judging, student), answering, judging
        )

    async def _grade(self, sheet: Sheet, final: str, usage: Usage, student: System | None) -> Grade | Failure:
        question = sheet.question
        ruling = await question.mark(final, self.algebra)
        if isinstance(ruling, Grade):
            return ruling
        # In a dry run, a real answer to such a question would mostly be settled by rule.
        certain = question.kind == "text" or not (student and student.model)
        ask = self.judge.bind(self.engine, usage, certain=certain)
        if self.judge.model.name != EMBEDDED:
            return await self._by_the_named_judge(question.as_shown(sheet.case), final, ask)
        case = replace(sheet.case, references=question.keys)
        if self.judge_was_named:
            return await grade_by_entailment(case, final, ask)
        if ruling is not FREE_TEXT:
            return _without_a_judge(ruling)
        if is_long(final) and not self.engine.plan:
            return TOO_LONG
        grade = await grade_by_entailment(case, final, ask)
        if isinstance(grade, Grade) and grade.right and question.has_other_numbers(final):
            return _without_a_judge(
                Doubt("Its numbers are not the key's, which the embedded judge can miss.")
            )
        return grade

    async def _by_the_named_judge(self, case: Case, final: str, ask: Ask) -> Grade | Failure:
        if is_local(self.judge.model):
            return await grade_by_probability(case, final, ask)
        shows = bool(images_shown(case)) and not isinstance(self.judge.model, OwnModel)
        grade = await grade_by_prompt(case, final, ask, show_images=shows)
        if not (shows and isinstance(grade, Failure) and grade.cause is Cause.REJECTED):
            return grade
        # The key is the authority, so a judge that takes no pictures can do without.
        grade = await grade_by_prompt(case, final, ask, show_images=False)
        if isinstance(grade, Failure):
            return grade
        return replace(grade, rationale=f"(Without the picture.) {grade.rationale}")


def _without_a_judge(doubt: Doubt) -> Grade | Failure:
    if doubt.likely is None:
        return Failure(Cause.NEEDS_JUDGE, f"{doubt.why} Name a judge with --judge.")
    return Grade(doubt.likely, "reading", doubt.why)
