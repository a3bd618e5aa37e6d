"""flan-t5 reads every character outside its vocabulary as the same blank, so `<` and `≥` would look alike,
and so would any two Chinese words. Respell what English can respell, and refuse the rest."""

import re
import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING

from bakeoff.core import Cause
from bakeoff.models.base import CallError
from bakeoff.models.local import OFFER

if TYPE_CHECKING:
    from tokenizers import Tokenizer

ANOTHER_JUDGE = f"Name another judge with --judge, {OFFER}."
SPELLINGS = {
    "<": " less than ",
    "^": " to the power of ",
    "×": " times ",
    "÷": " divided by ",
    "−": "-",
    "~": " about ",
    "`": "'",
    "{": "(",
    "}": ")",
    "æ": "ae",
    "Æ": "Ae",
    "ı": "i",
}
SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
FRACTIONS = re.compile("[¼-¾⅐-⅞]")
LONE_GREEK_LETTER = re.compile("(?<![Ά-ώ])[Α-ΡΣ-Ωα-ω](?![Ά-ώ])")
"""A symbol, as in 5 Ω or 2π, and no part of a Greek word."""
ACCENTED_LETTER = re.compile(r"LATIN (SMALL|CAPITAL) LETTER ([A-Z]) WITH ")


class Reader:
    def __init__(self, tokenizer: "Tokenizer") -> None:
        self._tokenizer = tokenizer
        self._unknown = tokenizer.token_to_id("<unk>")
        self._spell = lru_cache(maxsize=4096)(self._spelling)

    def tokens(self, text: str) -> list[str]:
        """All of the text, as the model's tokens. Raises `CallError` if a part would be lost."""
        # Normalising alone would turn 10² into 102, and 1½ into 11/2.
        text = FRACTIONS.sub(r" \g<0>", SUPERSCRIPTS.sub(r"^\g<0>", text))
        text = LONE_GREEK_LETTER.sub(_greek_name, unicodedata.normalize("NFKC", text))
        spelled = "".join(map(self._spell, text)).rstrip()
        encoding = self._tokenizer.encode(spelled)
        if self._unknown in encoding.ids:
            start, _ = encoding.offsets[encoding.ids.index(self._unknown)]
            raise _unreadable(spelled[start])
        return list(encoding.tokens)

    def _spelling(self, character: str) -> str:
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if category == "Cs":  # half of a surrogate pair, on which the tokenizer raises
            raise _unreadable(character)
        if self._unknown not in self._tokenizer.encode(character).ids:
            return character
        if character in SPELLINGS:
            return SPELLINGS[character]
        if letter := ACCENTED_LETTER.match(name):
            return letter[2].lower() if letter[1] == "SMALL" else letter[2]
        if category == "Cf" or name.startswith("VARIATION SELECTOR"):  # invisible
            return ""
        if category == "Pd":
            return "-"
        if category[0] in "SP":  # symbols, emoji and punctuation
            return f" {name.lower().replace('-', ' ')} "
        raise _unreadable(character)


def _greek_name(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return f" {name.capitalize() if letter[0].isupper() else name.lower()} "


def _unreadable(character: str) -> CallError:
    return CallError(
        Cause.REJECTED,
        f"The embedded judge reads English and cannot read {character!r} (U+{ord(character):04X}). "
        + ANOTHER_JUDGE,
    )
