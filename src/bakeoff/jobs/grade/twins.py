"""Telling a reworded question from its near-twin, which embeddings put just as close. English only.

Every rule can only refuse a match, so a rule that misfires leaves an answer unmatched and no worse.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from fractions import Fraction
from itertools import pairwise

from bakeoff.judges.grading_clear import NUMBER_WORDS, tidied


def _words(text: str) -> list[str]:
    return text.split()


_TOKEN = re.compile(
    r"(?<![\w)])-?\d{1,40}(?:,\d{3}){0,9}(?:\.\d{1,40})?|\d{1,40}|[^\W\d_]+(?:\+\+|#|n't|(?<=n)'t)?"
    r"|[+*/×÷^<>%]|(?<=[\d )])-(?= ?[\d(])|[.?!:]"
)
_ORDINALS = _words("first second third fourth fifth sixth seventh eighth ninth tenth")
_VALUES: dict[str, Fraction | int] = {
    **NUMBER_WORDS,
    **{word: value for value, word in enumerate(_ORDINALS, 1)},
    "half": Fraction(1, 2),
    "dozen": 12,
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
}
_NEGATIONS = frozenset(_words("not no never none neither nor without cannot except nobody nothing"))
_FUNCTION_WORDS = frozenset(
    _words(
        "a an the this that these those is are was were be been am do does did has have had can could will "
        "would shall should may might must of to in on at by for from with as into about it its i me my we "
        "us our you your he him his she her they them their there what which and if so then than please s t "
        "tell give name how each every any some just exactly st nd rd th re m ve ll d"
    )
)
# Alternatives that exclude each other, split by |. The words of one alternative mean the same.
_CONTRASTS = [
    [frozenset(_words(side)) for side in line.split("|")]
    for line in (
        "left | right",
        "north | south | east | west",
        "up upward upwards above over top | down downward downwards below under bottom",
        "before earlier earliest previous | after later latest next",
        "first | last final",
        "more most larger largest bigger biggest greater greatest maximum highest higher heavier heaviest "
        "longest longer tallest taller | less least smaller smallest minimum lowest lower lighter lightest "
        "shortest shorter fewer fewest few",
        "fast faster fastest quick quicker quickest | slow slower slowest",
        "best easiest simplest | worst hardest",
        "old older oldest | young younger youngest newest",
        "near nearest closest | farthest furthest",
        "start starts begin begins began starting beginning | end ends ended ending finish finishes",
        "away | toward towards",
        "hot hottest warmest boil boils boiling | cold coldest freeze freezes freezing melt melts melting",
        "increase increases rise rises | decrease decreases fall falls",
        "double twice | triple | halve",
        "odd | even",
        "true | false",
        "win wins won winner | lose loses lost loser",
        "born birth | die died death",
        "+ plus sum add added | - minus difference subtract | * × times product multiplied multiply "
        "| / ÷ divided divide quotient | ^ power",
        "< | >",
        "who whom | when | where | why",
    )
]
_SMALL_EDIT = 0.7
"""With this share of their words in the same order, two questions are one edited, not one reworded."""
_LEAST_SHARED = 0.3
_LONG_QUESTION = 20
"""Words. A rewording of a longer question may leave out a number or a name."""


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    value: Fraction | None
    is_name: bool
    sentence: int

    @property
    def stem(self) -> str:
        if self.value is not None:
            return str(self.value)
        if self.is_name:
            return self.text.removesuffix("s") or self.text
        return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", self.text)

    @property
    def negates(self) -> bool:
        return self.text in _NEGATIONS or self.text.endswith("'t")

    @property
    def matters(self) -> bool:
        return self.is_name or self.text not in _FUNCTION_WORDS


def difference(question: str, key_question: str) -> str | None:
    """What makes the two different questions, in a few words; None if nothing is seen to."""
    asked, key = list(_read(question)), list(_read(key_question))
    for check in (_numbers, _names, _negation, _contrast, _small_edit, _subject):
        if found := check(asked, key):
            return found
    return None


def _read(text: str) -> Iterator[_Word]:
    text = re.sub(r"\bNo\. ?(?=\d)|\bor not\b", " ", tidied(text))
    tokens = _TOKEN.findall(text)
    shouted = sum(token[0].isupper() for token in tokens) > 0.7 * sum(token[0].isalpha() for token in tokens)
    sentence, opens = 0, True
    for token in tokens:
        if token in ".?!:":
            sentence, opens = sentence + (token != ":"), True
            continue
        lower = token.lower()
        value = _VALUES.get(lower) if not token[-1].isdecimal() else Fraction(token.replace(",", ""))
        is_name = token[0].isupper() and not (opens or shouted) and token != "I" and value is None
        yield _Word(lower, None if value is None else Fraction(value), is_name, sentence)
        opens = False


def _numbers(asked: list[_Word], key: list[_Word]) -> str | None:
    counts, key_counts = _counted(asked), _counted(key)
    for thing in sorted(counts.keys() & key_counts.keys()):
        if counts[thing].isdisjoint(key_counts[thing]):
            return "a number differs"
    values, key_values = ({word.value for word in words} - {None} for words in (asked, key))
    # "One" is mostly a pronoun, and "four times" can sum up what the key spells out.
    loose = {word.value for word in (*asked, *key) if word.text in ("one", "first")}
    repeats = counts.get("tim", set()) if len(key) > _LONG_QUESTION else set()
    if values - key_values - loose - repeats or (key_values - values - loose and len(key) <= _LONG_QUESTION):
        return "a number differs"
    order, key_order = ([word.value for word in words if word.value is not None] for words in (asked, key))
    if len(order) == 2 and order == key_order[::-1] != key_order and not counts.keys() & key_counts.keys():
        return "its numbers are in another order"
    return None


def _counted(words: list[_Word]) -> dict[str, set[Fraction]]:
    """The numbers that stand before each word: 3 brothers, 2 sisters."""
    counts: dict[str, set[Fraction]] = {}
    for number, thing in pairwise(words):
        is_thing = thing.matters and thing.value is None and thing.text.isalpha() and not _side(thing)[1:]
        if number.value is not None and number.text not in ("one", *_ORDINALS) and is_thing:
            counts.setdefault(thing.stem, set()).add(number.value)
    return counts


def _names(asked: list[_Word], key: list[_Word]) -> str | None:
    names = {word.stem for word in (*asked, *key) if word.is_name}
    mentions, key_mentions = (_mentions(words, names) for words in (asked, key))
    if set(mentions) - set(key_mentions) or (
        set(key_mentions) - set(mentions) and len(key) <= _LONG_QUESTION
    ):
        return "a name or letter differs"
    if mentions != [name for name in key_mentions if name in mentions]:
        return "its names are in another order"
    about, key_about = (set(_mentions(_last_sentence(words), names)) for words in (asked, key))
    return "it asks about another name" if about and key_about and about.isdisjoint(key_about) else None


def _mentions(words: list[_Word], names: set[str]) -> list[str]:
    """In order of first mention. A name may open a sentence, or be in lower case."""
    spelled = (
        word.text.removesuffix("s") or word.text for word in words if word.matters or len(word.text) > 1
    )
    return list(dict.fromkeys(name for name in spelled if name in names))


def _last_sentence(words: list[_Word]) -> list[_Word]:
    return [word for word in words if word.sentence == words[-1].sentence]


def _negation(asked: list[_Word], key: list[_Word]) -> str | None:
    for one, other in ((asked, key), (key, asked)):
        telling = one if one is asked or len(key) <= _LONG_QUESTION else _last_sentence(one)
        if any(word.negates for word in telling) and not any(word.negates for word in other):
            return "one of them is negated"
    return None


def _side(word: _Word) -> tuple[int, ...]:
    """The contrast that a word takes part in and its side of it; empty for most words."""
    for number, sides in enumerate(_CONTRASTS):
        for place, side in enumerate(sides):
            if word.text in side:
                return number, place
    return ()


def _contrast(asked: list[_Word], key: list[_Word]) -> str | None:
    for ours, theirs in ((asked, key), (_last_sentence(asked), _last_sentence(key))):
        sides, key_sides = ({_side(word): word.text for word in words} for words in (ours, theirs))
        for side in sorted(sides.keys() - key_sides.keys() - {()}):
            for key_side in sorted(key_sides.keys() - sides.keys() - {()}):
                if side[0] == key_side[0]:
                    return f"it has '{sides[side]}' for '{key_sides[key_side]}'"
    return None


def _small_edit(asked: list[_Word], key: list[_Word]) -> str | None:
    """In an otherwise unchanged question, any other word that matters makes another question."""
    one, other = ([_side(word) or word.stem for word in words] for words in (asked, key))
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    changes = [
        ([word for word in asked[i:j] if word.matters], [word for word in key[k:m] if word.matters])
        for kind, i, j, k, m in matcher.get_opcodes()
        if kind != "equal"
    ]
    if matcher.ratio() < (_SMALL_EDIT if len(asked) != len(key) else 0.6):
        return None
    for added, dropped in changes:
        if any(word.negates for word in added) != any(word.negates for word in dropped):
            return "one of them is negated"
        if len(added) == len(dropped) and {word.stem for word in added} != {word.stem for word in dropped}:
            return f"it has '{_joined(added)}' for '{_joined(dropped)}'"
    return None


def _joined(words: list[_Word]) -> str:
    return " ".join(word.text for word in words)


def _subject(asked: list[_Word], key: list[_Word]) -> str | None:
    stems, key_stems = ({_side(word) or word.stem for word in each if word.matters} for each in (asked, key))
    shared = len(stems & key_stems) / max(1, min(len(stems), len(key_stems)))
    return "they share few words" if shared < _LEAST_SHARED else None
