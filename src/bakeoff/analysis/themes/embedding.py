"""Vectors for phrases: from the embedded model, or from one that the user names."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bakeoff.analysis.themes.clustering import Floats, unit
from bakeoff.core import BakeoffError, Failure, Message
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.models import Model, Request
from bakeoff.models.local import minilm

_MOST_REMEMBERED = 5000
_remembered: dict[str, Floats] = {}
"""Picking reasons, grouping them and each added theme all embed the same phrases."""


def embed_locally(texts: Sequence[str]) -> Floats:
    vectors = {text: vector for text in texts if (vector := _remembered.get(text)) is not None}
    if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
        vectors |= zip(new, _embedded(new), strict=True)
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    _remembered.update(vectors)
    return np.array([vectors[text] for text in texts])


def _embedded(texts: Sequence[str]) -> Floats:
    vectors = minilm.embed(texts)
    for row, text in enumerate(texts):
        # The model reads most Chinese as blanks, and would put all of it in one theme.
        if minilm.unreadable_share(text) > 0.3:
            vectors[row] = 0
            for pair in pairwise(f" {text} "):
                vectors[row, zlib.crc32("".join(pair).encode(errors="replace")) % minilm.DIMENSIONS] += 1
    return unit(vectors)


async def embed_with(engine: Engine, model: Model, texts: Sequence[str]) -> Floats:
    vectors = await together(
        engine.ask(model, Request((Message("user", text),), task="embed"), lambda reply: reply.values)
        for text in texts
    )
    for vector in vectors:
        if isinstance(vector, Failure):
            raise BakeoffError(f"{model.name} gave no embedding: {vector.message}")
    return unit(np.array(vectors))
