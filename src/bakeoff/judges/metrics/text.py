"""Overlap with a reference: equal to rouge-score on ASCII and to sacrebleu, and extended to every script."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import regex

_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]&&[\p{L}\p{N}]]"
)
_LONE = regex.compile(rf"{_UNSPACED}\p{{M}}*", regex.V1)
"""Where a script has no spaces, each character, with its marks, is a word."""
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\p{So}")

Overlap = Callable[[str, Sequence[str]], float]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _spaced(text: str) -> str:
    return text if text.isascii() else str(_LONE.sub(r" \g<0> ", _composed(text)))


def exact_match(response: str, references: Sequence[str]) -> float:
    return float(
        _composed(response).strip().lower() in {_composed(each).strip().lower() for each in references}
    )


def token_f1(response: str, references: Sequence[str]) -> float:
    """Over the sets of lower-cased words between spaces."""
    said, *expected = (set(_spaced(text).lower().split()) for text in (response, *references))
    return max(2 * len(said & each) / (len(said) + len(each) or 1) for each in expected)


class _Words:
    def tokenize(self, text: str) -> list[str]:
        return list(_WORD.findall(_spaced(text).lower()))


@cache
def _rouge_scorer(kind: str) -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer([kind], tokenizer=_Words())


def rouge(kind: str) -> Overlap:
    """The F measure against the best reference, with no stemming. `kind` is rouge-score's name."""
    return lambda response, references: float(
        _rouge_scorer(kind).score_multi(references, response)[kind].fmeasure
    )


def _sentence_bleu(response: str, references: Sequence[str]) -> Any:
    from sacrebleu import BLEU

    return BLEU(effective_order=True).sentence_score(_spaced(response), [*map(_spaced, references)])


def bleu(response: str, references: Sequence[str]) -> float:
    return min(1.0, float(_sentence_bleu(response, references).score) / 100)


def bleu_counts(response: str, references: Sequence[str]) -> list[int]:
    found = _sentence_bleu(response, references)
    return [*found.counts, *found.totals, found.sys_len, found.ref_len]


def corpus_bleu(totals: Sequence[float]) -> float:
    """From the sums of the rows' `bleu_counts`."""
    from sacrebleu import BLEU

    counts = [round(each) for each in totals]
    return min(
        1.0, float(BLEU.compute_bleu(counts[:4], counts[4:8], *counts[8:], smooth_method="exp").score) / 100
    )


def chrf(response: str, references: Sequence[str]) -> float:
    from sacrebleu import CHRF

    return min(
        1.0, float(CHRF().sentence_score(_composed(response), [*map(_composed, references)]).score) / 100
    )
