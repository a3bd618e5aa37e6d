"""Grouping phrases by their embeddings."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bakeoff.analysis.themes.phrases import FAULT
from bakeoff.analysis.themes.wording import awkwardness, gist

Floats = NDArray[np.float32]

THEMES = 8
MEMBER = 0.8
"""The similarity from which a phrase is in a theme. It is LLM Comparator's default."""
SAMPLE = 3000
"""The most phrases that are embedded, however large the run."""

_RESTARTS = 6
_SAME_THEME = 0.8
"""Centres with this cosine, in units of the distance between unrelated phrases, are one theme."""
_LEAST_COSINE = 0.45
"""Under this, a phrase is in no theme."""


class Sample:
    """A seeded sample of a run's phrases, and the way from it to all of them."""

    def __init__(self, phrases: Sequence[str], seed: int) -> None:
        """`phrases` has a phrase once for each case that gave it."""
        self.seed = seed
        self.phrases = list(phrases)
        if len(phrases) > SAMPLE:
            self.phrases = random.Random(seed).sample(self.phrases, SAMPLE)
        self._gists = [gist(phrase) for phrase in self.phrases]
        self.to_embed = sorted(set(self._gists))
        self._rows = {text: row for row, text in enumerate(self.to_embed)}

    def spread(self, vectors: Floats) -> Floats:
        """A row for each sampled phrase, from a row for each text of `to_embed`."""
        return vectors[[self._rows[text] for text in self._gists]]

    def extend(self, values: Floats, phrases: Sequence[str]) -> Floats:
        """Any phrase's values from those of `to_embed`: by its gist if that is there, else by its words."""
        rows = dict(self._rows)
        places = [rows.setdefault(gist(phrase), len(rows)) for phrase in phrases]
        if len(rows) > len(self._rows):
            values = np.vstack([values, _predicted(values, list(rows))])
        return values[places]


def _predicted(known: Floats, texts: Sequence[str]) -> Floats:
    """Values for the texts after the known ones, by ridge regression on their words."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsqr

    vocabulary: dict[str, int] = {}
    columns = [vocabulary.setdefault(word, len(vocabulary)) for text in texts for word in text.split()]
    lengths = np.array([len(text.split()) for text in texts])
    rows = np.repeat(np.arange(len(texts)), lengths)
    words = csr_array((1 / np.sqrt(lengths[rows]), (rows, columns)), shape=(len(texts), len(vocabulary)))
    base = np.quantile(known, 0.25, axis=0)  # what a phrase of unknown words gets: too little for any theme
    weights = [lsqr(words[: len(known)], column, damp=0.3)[0] for column in (known - base).T]
    return np.asarray(words[len(known) :] @ np.array(weights).T + base, np.float32)


def unit(vectors: ArrayLike) -> Floats:
    rows = np.asarray(vectors, np.float32)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12), np.float32)


def find_centres(vectors: Floats, seed: int, most: int = THEMES) -> Floats:
    """The best of a few runs of k-means over unit vectors, largest group first, with no two alike."""
    from scipy.cluster.vq import kmeans2

    number = min(most, len(np.unique(vectors.round(4), axis=0)))
    draws = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):  # of an empty group, which is dropped below
        tries = [unit(kmeans2(vectors, number, 15, minit="++", seed=draws)[0]) for _ in range(_RESTARTS)]
    best = max(tries, key=lambda centres: float((vectors @ centres.T).max(axis=1).sum()))
    labels = (vectors @ best.T).argmax(axis=1)
    while True:
        groups = [label for label, _ in Counter(labels.tolist()).most_common()]
        centres = unit([vectors[labels == label].mean(axis=0) for label in groups])
        alike = np.triu(centres @ centres.T, 1)
        # Some models give any two texts a cosine of 0.7, so "alike" is measured from the least alike pair.
        unrelated = min(float((vectors @ centres.T).min()), _SAME_THEME)
        if alike.max() < unrelated + _SAME_THEME * (1 - unrelated):
            return centres
        kept, dropped = np.unravel_index(alike.argmax(), alike.shape)
        labels[labels == groups[dropped]] = groups[kept]


def central_phrases(phrases: Sequence[str], cosines: Floats) -> list[list[str]]:
    """Each theme's phrases, the most typical first. Common, short and positive ones count as more typical."""
    uses = Counter(phrases)
    ranks: list[dict[str, float]] = [{} for _ in range(cosines.shape[1])]
    for phrase, row in zip(phrases, cosines, strict=True):
        bonus = 0.04 * np.log(uses[phrase]) - 0.1 * awkwardness(phrase) - 0.2 * phrase.startswith(FAULT)
        ranks[row.argmax()][phrase] = row.max() + bonus
    return [sorted(rank, key=rank.__getitem__, reverse=True) for rank in ranks]


def similarities(cosines: Floats, least: float = _LEAST_COSINE) -> Floats:
    """Cosines on LLM Comparator's scale: only a phrase's nearest theme reaches MEMBER, and only if near."""
    scaled = np.interp(cosines, (0, least, 1), (0, MEMBER, 1))
    nearest = np.arange(cosines.shape[1]) == cosines.argmax(axis=1, keepdims=True)
    behind = cosines / np.maximum(cosines.max(axis=1, keepdims=True), 1e-6)
    return np.where(nearest, scaled, scaled * behind * (MEMBER - 0.01)).astype(np.float32)
