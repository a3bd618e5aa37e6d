"""People's labels on single answers: a rating, or right and wrong."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bakeoff.core import Estimate, Row
from bakeoff.runs.labels.draw import Item
from bakeoff.runs.labels.figures import LabelFigures
from bakeoff.runs.labels.keys import answer_key, topic_prefix
from bakeoff.runs.labels.sheet import Sheet
from bakeoff.runs.result import Facts, Figures, Result
from bakeoff.store import Workspace

_MOST_STEPS = 10


@dataclass(frozen=True)
class Question:
    """What people are asked about each answer."""

    name: str
    words: str
    bounds: tuple[float, float]
    levels: Mapping[float, str] | None = None
    """What some of the values mean."""
    is_the_judges: bool = True
    """False where the run measured something else. Its values then only steady the corrected mean."""

    @property
    def choices(self) -> list[float]:
        """The whole numbers of a short scale, or else eleven even steps."""
        low, high = self.bounds
        steps = int(high - low) if low % 1 == high % 1 == 0 and high - low <= _MOST_STEPS else _MOST_STEPS
        return [round(low + (high - low) * step / steps, 9) for step in range(steps + 1)]

    @property
    def topic(self) -> str:
        return f"{self.name}, {self.bounds[0]:g} to {self.bounds[1]:g}"

    def share(self, value: float) -> float:
        """How far up the scale it is, from 0 to 1."""
        return min(1.0, max(0.0, (value - self.bounds[0]) / (self.bounds[1] - self.bounds[0])))

    def value(self, share: float) -> float:
        return round(self.bounds[0] + share * (self.bounds[1] - self.bounds[0]), 9)


RIGHT_OR_WRONG = Question("right", "Is the answer right?", (0, 1), {0: "Wrong", 1: "Right"})
OVERALL_RATING = Question(
    "rating", "How good is the response?", (1, 5), {1: "Very bad", 5: "Very good"}, is_the_judges=False
)


@dataclass(frozen=True, slots=True)
class JudgedAnswer:
    system: str
    """The name that its figures are shown under."""
    response: str
    """Its place in `Case.responses`."""
    value: float | None
    """On the question's scale. None where judging it failed."""


@dataclass(frozen=True, kw_only=True)
class AnswerFigures(LabelFigures):
    question: str
    system: str
    bounds: tuple[float, float]
    corrected_mean: Estimate | None


class AnswerResult(Result[Facts, Figures]):
    """A run whose responses were judged one by one."""

    @abstractmethod
    def questions(self) -> Sequence[Question]: ...

    @abstractmethod
    def judged_answers(self, facts: Facts, question: Question) -> Iterable[JudgedAnswer]: ...

    @cached_property
    def answer_labels(self) -> list["AnswerLabels"]:
        return [AnswerLabels(self, question) for question in self.questions()]

    def human_figures(self) -> list[AnswerFigures]:
        """For each question and system that has labels."""
        return [figures for labels in self.answer_labels for figures in labels.figures()]


class AnswerLabels(Sheet):
    def __init__(self, result: AnswerResult[Any, Any], question: Question) -> None:
        super().__init__(result.home, result.run.id)
        self._result, self.question = result, question

    def _read_items(self) -> list[Item]:
        return [item for row in self._result.rows() for item in self.items_of(row)]

    def items_of(self, row: Row[Any]) -> list[Item]:
        question = self.question
        return [
            Item(
                row.position,
                answer_key(row.case, each.response, question.topic),
                None if each.value is None else question.share(each.value),
                row.facts.group,
                system=each.system,
                response=each.response,
            )
            for each in self._result.judged_answers(row.facts, question)
            if row.case.responses.get(each.response) is not None
        ]

    def may_have_labels(self) -> bool:
        """Quick, where `items` reads every text of the run."""
        with Workspace(self._home) as workspace:
            return workspace.labels.exist(topic_prefix(self.question.topic))

    def figures(self) -> list[AnswerFigures]:
        if not self.may_have_labels():
            return []
        question, found = self.question, []
        choices = [question.share(each) for each in question.choices] if question.is_the_judges else None
        for system in dict.fromkeys(item.system for item in self.items):
            if measured := self._labelled(system).figures(choices):
                figures, corrected = measured
                found.append(
                    AnswerFigures(
                        **vars(figures),
                        question=question.name,
                        system=system,
                        bounds=question.bounds,
                        corrected_mean=self._on_scale(corrected) if corrected else None,
                    )
                )
        return found

    def _on_scale(self, share: Estimate) -> Estimate:
        value, low, high = map(self.question.value, (share.value, share.low, share.high))
        return replace(share, value=value, low=low, high=high)
