"""All the findings that need no call, and the order in which a reader meets them."""

from collections.abc import Sequence
from itertools import zip_longest

from bakeoff.analysis.findings.differences import find_differences
from bakeoff.analysis.findings.evidence import Compared, Evidence
from bakeoff.analysis.findings.finding import Findings, Found
from bakeoff.analysis.findings.slices import SliceFinder

_LEADING_SLICES = 2


def search(cases: Sequence[Compared], seed: int, rate_name: str) -> tuple[list[Found], list[str]]:
    """What holds, and notes on the search. A long list of `cases` must be in random order."""
    slices = SliceFinder(Evidence([each for each in cases if each.credit_to_b is not None], rate_name), seed)
    return [*find_differences(Evidence(cases, rate_name)), *slices.find()], slices.notes


def in_reading_order(found: Sequence[Found], cases: int, sampled: bool, notes: list[str]) -> Findings:
    """First what a model confirmed and the main slices, then each side's differences in turn."""
    ranked = sorted(found, key=lambda each: -each.worth)
    checked = [each for each in ranked if each.finding.checked_by]
    slices = [each for each in ranked if each.finding.kind == "slice"]
    free = [each for each in ranked if each.finding.kind == "difference" and not each.finding.checked_by]
    first_side = free[0].finding.side if free else "b"
    turns = zip_longest(
        [each for each in free if each.finding.side == first_side],
        [each for each in free if each.finding.side != first_side],
    )
    in_turn = [each for turn in turns for each in turn if each]
    ordered = [*checked[:2], *slices[:_LEADING_SLICES], *in_turn[:2], *checked[2:], *slices[_LEADING_SLICES:]]
    ordered += in_turn[2:]
    positions = {each.finding.id: each.positions for each in ordered}
    return Findings([each.finding for each in ordered], positions, cases, sampled, notes)
