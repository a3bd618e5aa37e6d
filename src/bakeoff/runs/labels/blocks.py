"""The labels' figures in words, for summaries and the labelling screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Table, interval
from bakeoff.runs.labels.figures import LabelFigures

if TYPE_CHECKING:
    from bakeoff.runs.labels.answers import AnswerFigures


def people_against_judge(figures: LabelFigures) -> str | None:
    """How often people agree with each other: what the judge's agreement is to be held against."""
    if not figures.agreement_between_people:
        return None
    text = f"{interval(figures.agreement_between_people)} on the {figures.shared:,} that two people labelled"
    if figures.agreement_on_shared:
        text += f"; the judge agrees with them on {interval(figures.agreement_on_shared)} of those"
    return text


def labels_left_out(figures: LabelFigures) -> list[str]:
    """Sentences on the labels that a figure does not use, and why."""
    sentences = []
    if figures.revised:
        sentences.append(
            f"The figures leave out {count(figures.revised, 'change')} made in sight of the judge's verdict. "
            "To mend a slip, label it again in the viewer's Label tab."
        )
    if 0 < figures.random_labels < figures.labels:
        sentences.append(
            f"The corrected figure leaves out {count(figures.labels - figures.random_labels, 'label')} "
            "that the random draw has not come to, or that the judge has no result for."
        )
    if figures.skipped:
        sentences.append(f"{figures.skipped:,} skipped: the corrected figure says nothing of such cases.")
    return sentences


def corrected_mean(figures: "AnswerFigures") -> Cell:
    if figures.corrected_mean is None:
        return "needs labels from the viewer's Label tab"
    style = ".1%" if figures.bounds == (0, 1) else ".2f"
    return interval(figures.corrected_mean, style=style, axis=figures.bounds)


def answer_blocks(human: Sequence["AnswerFigures"]) -> list[Block]:
    """For the summary of a run whose answers were judged one by one."""
    if not human:
        return []
    rows: list[list[Cell]] = [
        [
            each.system,
            each.question,
            each.labels,
            corrected_mean(each),
            interval(each.agreement, axis=None) if each.agreement else "–",
            interval(each.agreement_between_people, axis=None) if each.agreement_between_people else "–",
        ]
        for each in human
    ]
    columns = ("System", "On", "Labels", "Corrected mean", "Judge agrees", "People agree")
    notes = (f"{each.system}: {sentence}" for each in human for sentence in labels_left_out(each))
    return [Table("By people's labels", columns, rows, " ".join(dict.fromkeys(notes)), part="trust")]
