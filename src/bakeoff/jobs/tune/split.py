"""Dividing the labelled pairs, by group, before anything is learnt from them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from bakeoff.core import Case
from bakeoff.jobs.tune.facts import Part

FEWEST_GROUPS = 40
_FEWEST_PER_PART = 8
_MOST_TEACHING_GROUPS = 40

Group = list[int]
"""Its cases' positions."""


@dataclass(frozen=True, slots=True)
class Split:
    """Each part is in a random order."""

    teaching: list[Group]
    choosing: list[Group]
    held_out: list[Group]
    already_shown: int
    """The groups that a given template quotes. They are among the teaching ones."""

    @property
    def is_too_small(self) -> bool:
        groups = len(self.teaching) + len(self.choosing) + len(self.held_out)
        return groups < FEWEST_GROUPS or min(len(self.choosing), len(self.held_out)) < _FEWEST_PER_PART

    def parts(self) -> dict[int, Part]:
        """By position."""
        named: dict[Part, list[Group]] = {
            "teaching": self.teaching,
            "choosing": self.choosing,
            "held_out": self.held_out,
        }
        return {position: part for part, groups in named.items() for group in groups for position in group}


def split(cases: Iterable[Case], seed: int, templates: Sequence[str], *, teaches: bool) -> Split:
    """About half are held out. A group's own hash decides, so it stays there as more labels are added."""
    groups: dict[bytes, Group] = {}
    shown, prompts = set(), [_letters(each) for each in templates]
    for position, case in enumerate(cases):
        key = sha256(f"{seed} {case.group_key or position}".encode("utf-8", "surrogatepass")).digest()
        groups.setdefault(key, []).append(position)
        if any(_quotes(prompt, case) for prompt in prompts):
            shown.add(key)
    fresh = sorted(groups.keys() - shown)
    held_out = [groups[key] for key in fresh if key[-1] % 2]
    others = [groups[key] for key in fresh if not key[-1] % 2]
    taught = min(len(others) // 3, _MOST_TEACHING_GROUPS) if teaches else 0
    return Split(
        others[:taught] + [groups[key] for key in sorted(shown)], others[taught:], held_out, len(shown)
    )


def _quotes(prompt: str, case: Case) -> bool:
    texts = (case.prompt_text, *case.responses.values())
    return all(_letters(text or "") in prompt for text in texts) and bool(_letters(case.prompt_text))


def _letters(text: str) -> str:
    """What is left of a text however it was laid out or escaped."""
    return re.sub(r"&(?:lt|#\d+);|\W", "", text)
