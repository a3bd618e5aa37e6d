"""The few words that say why a case was won, picked from the judge's own text with no call."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bakeoff.analysis.outcomes import sign
from bakeoff.analysis.themes import wording
from bakeoff.core import Judgment
from bakeoff.core.text import shorten

MOST_PHRASES = 3
LONGEST_PHRASE = 120
WINNER, LOSER = "[winner]", "[loser]"
FAULT = "the other "
"""Begins a phrase that is about the loser."""

_MOST_WORDS = 12
_LONGEST_RATIONALE = 6000
_NAME = re.compile(
    r"\[?\b(?i:response|output|assistant|answer|model|candidate)[ _]?(?:\((?i:([ab12]))\)|([AB12])\b)\]?"
    r"|(?<![\w\[>=])(?<![Oo]ption )(?<![Cc]hoice )([AB])"
    r"(?='s| (?:is|was|has|does|did|(?:\w+ly )?[a-z]+[^\Wsu]s)\b(?! (?:of|that)\b))"
)
_MENTION = re.compile(r"\[(?:winner|loser)\]")
_ANY_NAME = re.compile(r"\[(?:winner|loser)\]|\b(?:[AB]|first|second|former|latter|left)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAUSE_END = re.compile(
    r"[;:()]|(?<!ly)[,—](?! (?:and|or) (?!it\b))| - |(?=\[(?:winner|loser)\])"
    r"| (?:but|while|whereas|because|since|which|although|however|by(?= \w+ing\b)|(?:as|and)(?= (?:it|its)\b)"
    r"|and(?= (?:also|does|is|\w+ly \w+s|provides|gives|offers|includes|follows)\b)) ",
    re.IGNORECASE,
)
_ASIDE = re.compile(r",? (?:on the other hand|however|in contrast|though),", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^(?:\[\w+\](?:'s(?: (?:answer|response))?)? ?"
    r"|(?:it|its|this|and|but|also|so|thus|therefore|which|while|as|instead|still) )+",
    re.IGNORECASE,
)


def agreeing(judgments: Iterable[Judgment], winner: int) -> list[Judgment]:
    return [each for each in judgments if winner and each.score and sign(each.score) == winner]


def given_phrases(judgments: Sequence[Judgment]) -> list[str]:
    """The short reasons that the protocol asked for: every call's first, then every call's second."""
    return tidy(
        by_role(each.reasons[place], each)
        for place in range(MOST_PHRASES)
        for each in judgments
        if place < len(each.reasons)
    )


def prose(judgments: Sequence[Judgment]) -> Iterator[str]:
    """The rationales that say more than a verdict, with each system named by its role."""
    texts = (by_role(each.rationale[-_LONGEST_RATIONALE:], each) for each in judgments)
    return filter(wording.says_more_than_a_verdict, texts)


def by_role(text: str, judgment: Judgment) -> str:
    """The judge's "A" is whoever it saw first, so names are replaced before any two calls are pooled."""
    first_won = ((judgment.score or 0) > 0) != bool(judgment.swapped)

    def role(name: re.Match[str]) -> str:
        return WINNER if ((name[1] or name[2] or name[3]) in "Aa1") == first_won else LOSER

    return _NAME.sub(role, text.replace("*", "").replace("’", "'"))


def deciding_phrases(rationales: Iterable[str]) -> list[str]:
    """The clauses that praise the winner or fault the loser, cut short of the case's own subject matter."""
    merits: list[list[str]] = []
    faults: list[list[str]] = []
    plain: list[list[str]] = []
    for rationale in rationales:
        for role, words in _remarks(rationale):
            if not wording.weight(words):
                plain += [words] if role == WINNER and wording.describes_an_action(words) else []
            elif wording.is_fault(words) == (role == LOSER):
                (faults if role == LOSER else merits).append(words)
        if merits:
            break
    phrases = [
        lead + " ".join(words)
        for lead, remarks in (("", merits), (FAULT, faults))
        for words in sorted(remarks, key=wording.weight, reverse=True)
    ]
    return tidy(phrases or map(" ".join, plain[:1]))


def _remarks(rationale: str) -> Iterator[tuple[str, list[str]]]:
    """Each clause, with the role of the system that it is about."""
    # A note such as "more accurate" names nobody, and is about the winner.
    unnamed = len(rationale) <= LONGEST_PHRASE and not _ANY_NAME.search(rationale)
    role = WINNER if unnamed else None
    for sentence in _SENTENCE_END.split(wording.listing_joined(_ASIDE.sub("", rationale))):
        if wording.is_about_both(sentence):
            role, sentence = None, sentence.partition(",")[2]
        elif not (unnamed or _MENTION.search(sentence) or wording.continues(sentence)):
            continue
        compared = False
        for clause in filter(None, (each.strip(' -#.\t"') for each in _CLAUSE_END.split(sentence))):
            if not compared and (mention := _MENTION.match(clause)):
                role = mention[0]
            compared = wording.ends_in_a_comparison(clause)
            words = wording.head(_LEAD_IN.sub("", clause).split()[:_MOST_WORDS])
            if role and len(words) > 1:
                yield role, words


def tidy(phrases: Iterable[str]) -> list[str]:
    """At most three, each on one line, with none that repeats another."""
    kept: dict[str, str] = {}
    for phrase in phrases:
        text = phrase.removeprefix(f"{WINNER} ").replace(WINNER, "the winner").replace(LOSER, "the other")
        text = shorten(" ".join(text.split()).strip(" .,-•"), LONGEST_PHRASE)
        if text[1:2].islower():
            text = text[0].lower() + text[1:]
        if text:
            kept.setdefault(wording.gist(text), text)
        if len(kept) == MOST_PHRASES:
            break
    return list(kept.values())
