from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bakeoff.core import Row
from bakeoff.display.blocks import Block, Example, Examples, Passage, Tone
from bakeoff.formats import case_record
from bakeoff.jobs.compare.examples import quoted
from bakeoff.jobs.grade.findings import findings
from bakeoff.jobs.grade.summary import share_right, summarise
from bakeoff.jobs.result import Result, with_results

_TONES: dict[str, Tone] = {"right": "good", "wrong": "bad", "": "neutral"}


class GradeResult(Result):
    def summarise(self) -> dict[str, Any]:
        return summarise(self.run, self.facts)

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        return float(
            min(each["graded"] / max(1, each["graded"] + each["failed"]) for each in summary["systems"])
        )

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        return findings(summary)

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        """One for each answer."""
        for answer, judgment in zip(row.facts["answers"], row.judgments, strict=True):
            failure = answer["failure"]
            results = {
                "system": answer["system"],
                "round": answer["round"],
                "right": answer["right"],
                "graded_by": answer["by"],
                "explanation": judgment.rationale or None,
                "human_right": answer["human"],
                "matched_by": answer["matched_by"],
                "failure": failure and failure[0],
                "failure_message": failure and failure[1],
            }
            columns = case_record(row.case, {judgment.subject: "response"})
            yield with_results({**dict.fromkeys(self._columns), **columns}, results)

    @cached_property
    def _columns(self) -> list[str]:
        """An unmatched answer's row lacks the key's own columns."""
        (first,) = self.rows([min(self.facts)])
        return list(case_record(first.case, {"": "response"}))

    def describe(self, row: Row) -> Example:
        case = row.case
        responses = [
            Passage(
                f"{each.subject}: {each.verdict or 'failed'}",
                quoted(case.responses[each.subject]),
                _TONES[each.verdict],
            )
            for each in row.judgments
        ]
        remarks = [Passage("Key", quoted("\n".join(case.references)))] if case.references else []
        remarks += [
            Passage(
                f"On {each.subject}", quoted(f"{each.failure.message}\n{each.failure.raw}".strip()), "bad"
            )
            if each.failure
            else Passage(f"On {each.subject}", quoted(each.rationale))
            for each in row.judgments
        ]
        return Example(f"Question {case.id}", quoted(case.prompt_text), responses, remarks, case.images)

    def marks(self, facts: Mapping[str, Any]) -> list[str]:
        marks = []
        for each in facts["answers"]:
            if each["failure"]:
                marks.append("unmatched" if each["failure"][0] == "unmatched" else "failed")
            elif not each["right"]:
                marks.append(f"wrong: {each['system']}")
            if None not in (each["right"], each["human"]) and each["right"] != each["human"]:
                marks.append("false pass" if each["right"] else "false fail")
        return list(dict.fromkeys(marks))

    def numbers(self, facts: Mapping[str, Any]) -> dict[str, float | None]:
        return {"share right": share_right(facts["answers"])}

    def examples(self) -> list[Examples]:
        rows = self.rows(each["position"] for each in self.summary["hardest"])
        items = [self.describe(row) for row in rows]
        return [Examples("The hardest questions", items)] if items else []
