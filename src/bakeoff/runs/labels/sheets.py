"""All that can be labelled in a run, whatever its job."""

from bakeoff.runs.labels.answers import AnswerLabels, AnswerResult
from bakeoff.runs.labels.pairs import RunLabels
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import Result
from bakeoff.store.labels import StoredLabel


def sheets_of(result: Result) -> list[RunLabels | AnswerLabels]:
    """One for each criterion of a comparison, or each question about single answers."""
    if isinstance(result, PairResult):
        return [result.on(index).labels for index in range(len(result.run.details.criteria))]
    return [*result.answer_labels] if isinstance(result, AnswerResult) else []


def labels_of(result: Result) -> list[StoredLabel]:
    """Every label that counts in the run, in whichever run it was given."""
    return [label for sheet in sheets_of(result) for label in sheet.stored()]
