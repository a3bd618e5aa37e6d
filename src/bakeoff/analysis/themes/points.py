"""The point of a reason: its first clause, before it turns to the case's own subject matter."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bakeoff.analysis.themes.phrases import FAULT
from bakeoff.analysis.words import is_content, words_of

_CLAUSE_END = re.compile(
    r"[;:(—]|,(?! [\w-]+,? (?:and|or)\b)| - "
    r"| (?:because|since|which|that|such as|as|by|but|while|whereas|than|compared)\b"
)
_LEAD_IN = re.compile(
    r"^(the other )?(?:(?:also|however|then|still),? |is (?:\w+ )?better,? (?:as|because) it )"
)
_NEGATIONS = frozenset("not no never nor neither cannot without less fewer".split())
_ENDINGS = re.compile(r"(?<=\w{3})(?:ations?|ness|ing|ed|es|e?ly|s|e)$")


@dataclass(frozen=True, slots=True)
class Point:
    clause: str
    stems: frozenset[str]
    """Of the words that carry its meaning."""
    about_loser: bool
    negated: bool

    @property
    def predicate(self) -> str:
        return self.clause.removeprefix(FAULT).removeprefix("'s").strip()

    @property
    def start(self) -> tuple[bool, frozenset[str]]:
        """Its first two words of meaning, whichever response it is about."""
        return self.negated, stems_of(" ".join([*filter(is_content, words_of(self.predicate))][:2]))


def point_of(reason: str) -> Point:
    reason = _LEAD_IN.sub(r"\1", reason)
    cuts = (reason[: end.start()] for end in _CLAUSE_END.finditer(reason))
    # "is better" and "states" say nothing yet, and the point comes after them.
    whole = (x for x in cuts if len(stems := stems_of(x) - _VERDICT) > 1 or (stems and _is_quality(x)))
    return _point(next(whole, reason).strip())


def _is_quality(clause: str) -> bool:
    return clause.removeprefix(FAULT).lstrip().startswith(("is ", "more "))


@lru_cache(maxsize=20_000)
def _point(clause: str) -> Point:
    negated = any(word in _NEGATIONS or word.endswith("n't") for word in words_of(clause))
    return Point(clause, stems_of(clause) - _VERDICT, clause.startswith(FAULT), negated)


def stems_of(text: str) -> frozenset[str]:
    return frozenset(_stem(word) for word in words_of(text) if is_content(word))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDINGS.sub("", word.removesuffix("'s"))


_VERDICT = stems_of("winner better slightly significantly")
