"""What separates winners from losers in the responses themselves, so it needs no rationale."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bakeoff.jobs.scoring import outcome_of
from bakeoff.jobs.tallies import rate

TRAITS = {"l": "has a list", "c": "has a code block", "h": "has headings or bold", "r": "refuses"}
"""By the letter that a row's facts store."""

_LIST_ITEM = re.compile(r"\n[ \t]{0,8}(?:[-*•]|\d{1,3}[.)]) ")
_REFUSAL = re.compile(
    r"\bI(?: am|['’]m) (?:sorry,? but|unable to|not able to)|\bI apologi[sz]e,? but"
    r"|\bI (?:can ?not|can['’]t|won['’]t|will not) "
    r"(?:help(?! but)|assist|provide|comply|fulfil|do that|answer)",
    re.IGNORECASE,
)
_OPENING = 200


def traits_of(response: str | None) -> str:
    text = f"\n{response or ''}"
    found = {
        "l": _LIST_ITEM.search(text),
        "c": "```" in text,
        "h": "**" in text or "\n## " in text or "\n### " in text,
        "r": _REFUSAL.search(text, 0, _OPENING),
    }
    return "".join(letter for letter, present in found.items() if present)


def trait_figures(facts: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each trait: of the decided cases where just one response has it, how often that one won."""
    seen: dict[str, list[tuple[bool, bool]]] = {name: [] for name in ("is longer", *TRAITS.values())}
    for each in facts:
        if each["score"] is None or (outcome := outcome_of(each["score"])) == 0.5:
            continue
        (length_a, length_b), (a, b) = each["lengths"], each["traits"]
        if length_a != length_b:
            seen["is longer"].append((length_a > length_b, outcome == 1))
        for letter in set(a) ^ set(b):
            seen[TRAITS[letter]].append((letter in a, outcome == 1))
    return [
        {
            "name": name,
            "only_a": sum(in_a for in_a, _ in cases),
            "only_b": sum(not in_a for in_a, _ in cases),
            "won": rate(float(in_a == a_won) for in_a, a_won in cases),
        }
        for name, cases in seen.items()
        if cases
    ]
