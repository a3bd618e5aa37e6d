"""From the logits of a reply's first token to the probability of each option that a request lists."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bakeoff.core import Cause
from bakeoff.models.base import CallError, Reply


class OptionReader:
    def __init__(self, decode: Callable[[list[int]], str], vocabulary_size: int) -> None:
        self._decode = decode
        self._size = vocabulary_size

    @cached_property
    def _ids(self) -> dict[str, list[int]]:
        """The tokens that spell each word, with or without a space."""
        ids = defaultdict(list)
        for token in range(self._size):
            ids[self._decode([token]).strip()].append(token)
        return dict(ids)

    def check(self, options: Sequence[str]) -> None:
        for option in options:
            if option not in self._ids:
                raise CallError(Cause.SETUP, f"The model has no single token for the verdict {option!r}.")

    def reply(self, logits: Any, options: Sequence[str], input_tokens: int) -> Reply:
        logits = np.asarray(logits, np.float64)
        whole = np.logaddexp.reduce(logits)
        values = tuple(float(np.logaddexp.reduce(logits[self._ids[option]]) - whole) for option in options)
        likeliest = self._decode([int(logits.argmax())]).strip()
        return Reply(likeliest, values=values, input_tokens=input_tokens, output_tokens=1, cost=0.0)
