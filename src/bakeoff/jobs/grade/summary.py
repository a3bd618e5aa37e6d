"""A graded run's figures. A question is one observation, however many rounds there were.

The types' fields are keys of `--json`.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bakeoff.analysis.gate import GateDecision, gate_from
from bakeoff.analysis.groups import mean_of
from bakeoff.analysis.paired import Paired, PairedCase, cautious_gain, paired
from bakeoff.analysis.tallies import NOT_REACHED, count_causes, first_messages, rate
from bakeoff.core import Cause, Estimate, Run, Usage
from bakeoff.jobs.grade.rows import AnswerFacts, GradeFacts, share_right
from bakeoff.judges.metrics.base import Scale
from bakeoff.stats.agreement import cohen_kappa

HARDEST = 5


@dataclass(frozen=True, slots=True)
class Category:
    name: str
    accuracy: Estimate | None


@dataclass(frozen=True, slots=True)
class Round:
    round: int
    accuracy: Estimate | None


@dataclass(frozen=True, slots=True)
class TokensAndCost:
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True, slots=True)
class Student:
    name: str
    accuracy: Estimate | None
    right: int
    graded: int
    failed: int
    categories: list[Category]
    rounds: list[Round]
    stability: Estimate | None
    usage: TokensAndCost


@dataclass(frozen=True, slots=True)
class HardQuestion:
    position: int
    id: str
    question: str
    right: int
    graded: int


@dataclass(frozen=True, slots=True)
class AgainstPeople:
    answers: int
    right_by_people: int
    agreement: Estimate | None
    always_wrong_agreement: Estimate | None
    kappa: Estimate | None
    false_passes: int
    false_fails: int


@dataclass(frozen=True, kw_only=True)
class PairedStudents(Paired):
    a: str
    b: str


@dataclass(frozen=True, slots=True)
class GradeFigures:
    systems: list[Student]
    failures: dict[str, int]
    failure_examples: dict[str, str]
    unmatched: int
    matched_by: dict[str, int]
    graded_by: dict[str, int]
    hardest: list[HardQuestion]
    judge_usage: TokensAndCost
    human: AgainstPeople | None
    paired: PairedStudents | None
    gate: GateDecision | None


def summarise(run: Run, by_position: Mapping[int, GradeFacts]) -> GradeFigures:
    facts = list(by_position.values())
    answers = [answer for row in facts for answer in row.answers]
    unreached = run.cases - len(facts)
    failures = [each.failure for each in answers] + [NOT_REACHED] * unreached
    causes, pair = count_causes(failures), _paired(run, by_position)
    return GradeFigures(
        systems=[_student(name, facts, unreached) for name in run.details.systems],
        failures=causes,
        failure_examples=first_messages(failures),
        unmatched=causes.get(Cause.UNMATCHED, 0),
        matched_by=dict(Counter(each.matched_by for each in answers if each.matched_by)),
        graded_by=dict(Counter(each.by for each in answers if each.by)),
        hardest=_hardest(by_position),
        judge_usage=_total(each.judging for each in answers),
        human=_against_people(facts),
        paired=pair,
        gate=pair.gate if pair else None,
    )


def _grades(answers: Iterable[AnswerFacts]) -> list[bool]:
    return [answer.right for answer in answers if answer.right is not None]


def _student(name: str, facts: Sequence[GradeFacts], unreached: int) -> Student:
    questions = [row for row in facts if row.of(name)]
    answers = [answer for row in questions for answer in row.of(name)]
    grades = _grades(answers)
    by_tag: dict[str, list[GradeFacts]] = {}
    for row in questions:
        for tag in row.tags:
            by_tag.setdefault(tag, []).append(row)

    def accuracy(rows: Sequence[GradeFacts]) -> Estimate | None:
        return rate((share_right(row.of(name)) for row in rows), [row.group for row in rows])

    def in_round(number: int) -> Round:
        given = [(x.right, row.group) for row in questions for x in row.of(name) if x.round == number]
        return Round(number, rate((right for right, _ in given), [group for _, group in given]))

    repeated = [row for row in questions if len(_grades(row.of(name))) > 1]
    unchanging = (float(len(set(_grades(row.of(name)))) == 1) for row in repeated)
    return Student(
        name=name,
        accuracy=accuracy(questions),
        right=sum(grades),
        graded=len(grades),
        failed=len(answers) - len(grades) + unreached,
        categories=[Category(tag, accuracy(by_tag[tag])) for tag in sorted(by_tag)],
        rounds=[in_round(number) for number in sorted({each.round for each in answers})],
        stability=rate(unchanging, [row.group for row in repeated]),
        usage=_total(each.answering for each in answers),
    )


def _total(used: Iterable[Usage]) -> TokensAndCost:
    total = Usage()
    for each in used:
        total.add(each)
    return TokensAndCost(total.input_tokens, total.output_tokens, total.cost)


def _hardest(by_position: Mapping[int, GradeFacts]) -> list[HardQuestion]:
    missed = [
        HardQuestion(position, row.id, row.question, sum(grades), len(grades))
        for position, row in by_position.items()
        if not all(grades := _grades(row.answers))
    ]
    return heapq.nsmallest(HARDEST, missed, key=lambda each: each.right / each.graded)


def _against_people(facts: Sequence[GradeFacts]) -> AgainstPeople | None:
    marked = [
        (both, row.group)
        for row in facts
        if (both := [(x.right, x.human) for x in row.answers if x.right is not None and x.human is not None])
    ]
    if not marked:
        return None
    questions, groups = [both for both, _ in marked], [group for _, group in marked]
    pairs = [pair for each in questions for pair in each]
    ours, theirs = zip(*pairs, strict=True)
    return AgainstPeople(
        answers=len(pairs),
        right_by_people=sum(theirs),
        agreement=rate((mean_of(grade == human for grade, human in each) for each in questions), groups),
        always_wrong_agreement=rate((mean_of(not human for _, human in each) for each in questions), groups),
        kappa=cohen_kappa(ours, theirs),
        false_passes=pairs.count((True, False)),
        false_fails=pairs.count((False, True)),
    )


def _paired(run: Run, by_position: Mapping[int, GradeFacts]) -> PairedStudents | None:
    names, baseline = list(run.details.systems), run.details.baseline
    if not baseline and len(names) != 2:
        return None
    cases = [
        PairedCase(
            position,
            row.id,
            row.baseline if baseline else share_right(row.of(names[0])),
            share_right(row.of(names[-1])),
            row.group,
        )
        for position, row in by_position.items()
    ]
    pair = paired(cases, Scale())
    if gate := gate_from(run.details.gates):
        # A failed round beside a right one would otherwise vanish from B's share, and help it.
        worst = [
            replace(
                case,
                a=case.a if baseline else _counting(row.of(names[0]), failure_as=1),
                b=_counting(row.of(names[-1]), failure_as=0),
            )
            for case, row in zip(cases, by_position.values(), strict=True)
        ]
        pair = replace(pair, gate=gate.decide(pair.gain, cautious_gain(worst, Scale()), even=0))
    return PairedStudents(a=baseline or names[0], b=names[-1], **vars(pair))


def _counting(answers: Iterable[AnswerFacts], failure_as: int) -> float | None:
    return mean_of(failure_as if each.right is None else each.right for each in answers)
