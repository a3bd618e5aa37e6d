from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from bakeoff.core import Judgment, Row
from bakeoff.display.blocks import Block, Example, Examples, Passage
from bakeoff.formats import case_record
from bakeoff.jobs.audit import rivals
from bakeoff.jobs.audit.card import card, credit, judgebench_credit, outcome
from bakeoff.jobs.audit.findings import cautions, findings
from bakeoff.jobs.audit.pairs import RESPONSES
from bakeoff.jobs.compare.examples import EXAMPLES_A_KIND, example_of, remark
from bakeoff.jobs.result import Result, with_results
from bakeoff.jobs.scoring import CHOICES, explanation

_MARKS = {0.0: "wrong", 0.5: "half right", None: "failed"}
_LABELS = {"A>B": "A is better", "B>A": "B is better", "A=B": "A tie"}


class AuditResult(Result):
    @property
    def _names(self) -> list[str]:
        return [judge["name"] for judge in self.run.details["judges"]]

    def summarise(self) -> dict[str, Any]:
        facts = list(self.facts.values())
        cards = [card(judge, place, facts) for place, judge in enumerate(self.run.details["judges"])]
        return {
            "judges": cards,
            "differences": rivals.differences(self._names, facts),
            "panel": rivals.panel(self._names, facts, self.run.signature.get("seed", 0)),
            "warnings": cautions(cards),
        }

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        shares = [1 - each["failed"] / each["pairs"] for each in summary["judges"] if each["pairs"]]
        for probes in filter(None, (each["probes"] for each in summary["judges"])):
            done = sum(probe["flip_rate"]["n"] for probe in probes if probe["flip_rate"])
            shares.append(done / (done + sum(probe["failed"] for probe in probes)))
        return float(min(shares, default=0))

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        return findings(summary)

    def games(self, row: Row, name: str) -> list[Judgment]:
        """What one judge said of the pair itself, without its probes."""
        return [each for each in row.judgments if each.judge == name and not each.subject]

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        """One for each judge that saw the pair."""
        label, probes = row.facts["label"], row.facts["probes"]
        for place, (name, verdict) in enumerate(zip(self._names, row.facts["judges"], strict=True)):
            probed = probes[place] if place < len(probes) else None
            if not verdict and not probed:
                continue
            judged, failure = outcome(verdict), verdict and verdict["failure"]
            results = {
                "judge": name,
                "choice": None if judged is None else CHOICES[judged],
                "correct": verdict and judgebench_credit(verdict, label),
                "correct_ties_half": credit(judged, label),
                "explanation": None
                if judged is None
                else explanation(self.games(row, name), verdict["score"]),
                "failure": failure and failure[0],
                "failure_message": failure and failure[1],
                "probes": probed,
                "verdicts": [each.to_dict() for each in row.judgments if each.judge == name],
            }
            yield with_results(case_record(row.case, RESPONSES), results)

    def describe(self, row: Row) -> Example:
        example = example_of(replace(row, judgments=(), facts={"failure": None}), "A", "B")
        label = [Passage("Label", _LABELS[row.case.label], "good")] if row.case.label else []
        said = [
            remark(
                each, f"{each.judge} ({each.subject}, where A is the copy)" if each.subject else each.judge
            )
            for each in row.judgments
        ]
        return replace(example, remarks=[*label, *example.remarks, *said])

    def marks(self, facts: Mapping[str, Any]) -> list[str]:
        earned = [
            (name, credit(outcome(verdict), facts["label"]))
            for name, verdict in zip(self._names, facts["judges"], strict=True)
            if verdict
        ]
        marks = [f"{_MARKS[each]}: {name}" for name, each in earned if each != 1]
        return [*marks, "probed"] if facts["probes"] else marks

    def examples(self) -> list[Examples]:
        blocks = []
        for name in self._names:
            wrong = (
                position for position, each in self.facts.items() if f"wrong: {name}" in self.marks(each)
            )
            rows = [
                replace(row, judgments=tuple(self.games(row, name)))
                for row in self.rows(islice(wrong, EXAMPLES_A_KIND))
            ]
            if rows:
                blocks.append(Examples(f"Mistakes of {name}", [self.describe(row) for row in rows]))
        return blocks
