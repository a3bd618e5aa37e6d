"""Finding a reply's final answer, and grading the cases that need no model."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from bakeoff.core.text import well_formed
from bakeoff.judges.replies import without_thoughts

NUMBER_WORDS = {
    **{
        word: value
        for value, word in enumerate(
            "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
            "fifteen sixteen seventeen eighteen nineteen twenty".split()
        )
    },
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "seventy": 70,
    "eighty": 80,
    "ninety": 90,
}

_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’", "'"), **dict.fromkeys("“”", '"'), **dict.fromkeys("−–", "-"), "\u200b": None}
    | {chr(0xFF01 + offset): chr(0x21 + offset) for offset in range(94)}  # full-width forms
)
_WRAPPERS = ("**", "`", '"', "'")
_FULL_STOP = re.compile(r"(?<=[^.])[.。]$|(?<=[^\W\d_]{2})!$")
_WRAPPER_KEY = re.compile(r"""(?:\{\s*["']?|["'])student_answer["']?\s*:\s*""", re.IGNORECASE)
# Students seldom escape their apostrophes, so a text ends only at a quote that also ends the entry.
_ENTRY_END = r"""(?=\s*,?\s*\}|\s*,\s*["'][\w ]{1,40}["']\s*:)"""
_VALUE = re.compile(
    rf"""(?P<text>(["'])(?:\\.|[^\\])*?\2){_ENTRY_END}|(?P<bare>[^"'{{}}\[]+?){_ENTRY_END}""", re.DOTALL
)
_LONGEST_WRAPPED = 20_000
_LONGEST_NUMBER = 200
_NUMBER = re.compile(
    r"(?P<currency>[$€£]?)(?P<digits>[+-]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|\d+ ?/ ?0*[1-9]\d*"
    r"|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,3})?)) ?(?P<percent>%?)",
    re.ASCII,
)
_POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True, slots=True)
class Grade:
    right: bool
    by: str
    """`text`, `number` or `judge`."""
    rationale: str
    chance: float | None = None
    """The embedded judge's chance that the answer is right."""


def final_answer(reply: str) -> str:
    """The reply less its reasoning blocks and any `student_answer` wrapper.

    Where wrappers disagree, all of the text is kept: which is final is for the judge to see.
    """
    text = without_thoughts(reply).strip()
    values = [_unwrapped(piece[:_LONGEST_WRAPPED]) for piece in _WRAPPER_KEY.split(text)[1:]]
    distinct = {None if value is None else normalised(value) for value in values}
    return values[-1].strip() if len(distinct) == 1 and values[-1] is not None else text


def _unwrapped(after_key: str) -> str | None:
    if after_key.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return after_key[: json.JSONDecoder(strict=False).raw_decode(after_key)[1]]
    match = _VALUE.match(after_key)
    if not match:
        return None
    if match["bare"]:
        return "" if match["bare"].strip() in ("null", "None") else match["bare"]
    with suppress(ValueError):
        return well_formed(json.loads(match["text"], strict=False))
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        if isinstance(text := ast.literal_eval(match["text"]), str):
            return well_formed(text)
    return match["text"][1:-1]


def tidied(text: str) -> str:
    """With plain quotes, dashes and spaces. Not NFKC, which would turn 2² into 22."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split())


def normalised(text: str) -> str:
    """Less case, emphasis, enclosing quotes and a full stop. Signs and symbols stay: -5, 5!, C++."""
    text = tidied(text)
    for _ in _WRAPPERS:
        text = _FULL_STOP.sub("", text).strip()
        for mark in _WRAPPERS:
            inner = text[len(mark) : -len(mark)]
            if text.startswith(mark) and text.endswith(mark) and inner.strip() and mark not in inner:
                text = inner.strip()
    # Beside a number, case can carry the value: 5 mW, 5 MW.
    return text if re.search(r"\d", text) else text.casefold()


def settle(answer: str, references: Sequence[str]) -> Grade | None:
    """The grade of a clear case; None where it takes a judge."""
    said, expected = normalised(answer), [normalised(reference) for reference in references]
    if not said:
        return Grade(False, "text", "The answer is blank.")
    if said in expected:
        return Grade(True, "text", "The same text as the key.")
    equal = [_equal_numbers(said, each) for each in expected]
    if True in equal:
        return Grade(True, "number", "The same number as the key.")
    return None if None in equal else Grade(False, "number", "Another number than the key.")


def _equal_numbers(first: str, second: str) -> bool | None:
    """None unless both are bare numbers in one unit, and no way of reading them changes the outcome."""
    (unit, ones), (other_unit, others) = _readings(first), _readings(second)
    outcomes = {
        None if _is_rounded(one, other) or _is_rounded(other, one) else one == other
        for one in ones
        for other in others
    }
    return outcomes.pop() if unit == other_unit and len(outcomes) == 1 else None


def _readings(text: str) -> tuple[str, list[Fraction]]:
    if text in NUMBER_WORDS:
        return "", [Fraction(NUMBER_WORDS[text])]
    match = _NUMBER.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if not match:
        return "", []
    value = Fraction(re.sub("[, ]", "", match["digits"]))
    readings = [value, 1000 * value] if _POINT_OR_THOUSANDS.fullmatch(match["digits"]) else [value]
    return match["currency"] + match["percent"], readings


def _is_rounded(decimal: Fraction, exact: Fraction) -> bool:
    """Whether one stands for a fraction that no decimal can equal, as 0.333 does for 1/3."""
    endless = 10**_LONGEST_NUMBER % exact.denominator != 0
    return endless and decimal != exact and any(round(exact, places) == decimal for places in range(2, 18))
