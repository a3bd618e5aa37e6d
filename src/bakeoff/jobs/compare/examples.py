"""The cases that a comparison's report quotes."""

import heapq
from collections.abc import Mapping
from typing import Any

from bakeoff.core import Judgment, Row
from bakeoff.display.blocks import Example, Passage
from bakeoff.jobs.scoring import outcome_of

EXAMPLES_A_KIND = 5


def positions_to_quote(facts: Mapping[int, Mapping[str, Any]]) -> dict[str, list[int]]:
    scores = {position: each["score"] for position, each in facts.items() if each["score"] is not None}

    def clearest(outcome: float) -> list[int]:
        won = (position for position, score in scores.items() if outcome_of(score) == outcome)
        return heapq.nlargest(EXAMPLES_A_KIND, won, key=lambda position: abs(scores[position]))

    return {
        "Where B won most clearly": clearest(0.0),
        "Where A won most clearly": clearest(1.0),
        "Ties": clearest(0.5),
        "Failed cases": [position for position in facts if position not in scores][:EXAMPLES_A_KIND],
    }


def example_of(row: Row, name_a: str, name_b: str) -> Example:
    case = row.case
    responses = [
        Passage(name_a, quoted(case.responses["a"]), "a"),
        Passage(name_b, quoted(case.responses["b"]), "b"),
    ]
    remarks = [Passage("Reference", quoted("\n".join(case.references)))] if case.references else []
    remarks += [remark(judgment) for judgment in row.judgments[:2]]
    if row.facts["failure"] and not row.judgments:
        remarks.append(Passage("Failed", row.facts["failure"][1], "bad"))
    return Example(f"Case {case.id}", quoted(case.prompt_text), responses, remarks, case.images)


def remark(judgment: Judgment, who: str = "Judge") -> Passage:
    """What the judge said, with who was shown first, since its "A" is whoever that was."""
    order = {None: "", False: ", A shown first", True: ', B shown first (so its "A" is B)'}[judgment.swapped]
    if failure := judgment.failure:
        return Passage(f"{who}{order}: failed", quoted(f"{failure.message}\n{failure.raw}".strip()), "bad")
    credited = "a tie" if not judgment.score else "A wins" if judgment.score > 0 else "B wins"
    return Passage(f"{who}{order}: {credited}", quoted(judgment.rationale or judgment.verdict))


def quoted(text: str | None) -> str:
    return "(missing)" if text is None else text
