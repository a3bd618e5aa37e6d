"""Sentence embeddings with no key and no torch: all-MiniLM-L6-v2 on CTranslate2."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.core import BakeoffError
from bakeoff.models.base import CallError, Reply, Request, Task
from bakeoff.models.local import minilm_weights
from bakeoff.models.local.batching import InProcessModel, Outcome, Runtime, by_length

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

IDENTITY = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9:1"
"""Stored vectors are kept under this. It names an ONNX export of the same weights, which gives the same
vectors. The last part counts changes to the pooling, which must not reuse stored ones."""
DIMENSIONS = 384
WINDOW = 256
"""Tokens, as sentence-transformers sets it for this model."""
BATCH_SIZE = 32
_TEXTS_PER_CORE, _MOST_CORES = 8, 8


def embed(texts: Sequence[str]) -> "NDArray[np.float32]":
    """One unit vector for each text: the mean of its tokens' vectors, as in sentence-transformers.

    A text beyond the window is not cut: it is read a window at a time, and the mean is over all its tokens.
    The model is English; see `unreadable_share`.
    """
    import numpy as np

    sums = np.zeros((len(texts), DIMENSIONS), np.float32)
    if not len(texts):
        return sums
    opening, closing = _tokenizer().token_to_id("[CLS]"), _tokenizer().token_to_id("[SEP]")
    windows = [
        (row, [opening, *ids[start : start + WINDOW - 2], closing])
        for row, ids in enumerate(map(token_ids, texts))
        for start in range(0, len(ids) or 1, WINDOW - 2)
    ]
    encoder = _encoder()

    def summed(batch: list[tuple[int, list[int]]]) -> list["NDArray[np.float32]"]:
        states = np.asarray(encoder.forward_batch([ids for _, ids in batch]).last_hidden_state)
        return [vectors[: len(ids)].sum(axis=0) for (_, ids), vectors in zip(batch, states, strict=True)]

    # A small batch to each core wastes less on padding, and on waiting, than all cores on a large one.
    batches = list(by_length(windows, lambda window: len(window[1]), _TEXTS_PER_CORE))
    pool = ThreadPoolExecutor(encoder.num_encoders)
    try:
        for batch, vectors in zip(batches, pool.map(summed, batches), strict=True):
            np.add.at(sums, [row for row, _ in batch], vectors)
    finally:
        pool.shutdown(cancel_futures=True)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums


def unreadable_share(text: str) -> float:
    """The share of a text's tokens that the model reads as one and the same blank, as it does most Chinese.
    Texts that differ only there get the same vector."""
    ids = token_ids(text)
    return ids.count(_tokenizer().token_to_id("[UNK]")) / max(len(ids), 1)


def token_ids(text: str) -> list[int]:
    whole = text.encode(errors="replace").decode()  # the tokenizer raises on half a surrogate pair
    return list(_tokenizer().encode(whole, add_special_tokens=False).ids)


def token_vectors() -> "NDArray[np.float16]":
    """The model's first layer: what each token means out of context."""
    import numpy as np

    return np.asarray(np.load(_folder() / minilm_weights.TOKEN_VECTORS, mmap_mode="r"))


@cache
def _folder() -> Path:
    try:
        return minilm_weights.converted()
    except CallError as error:
        raise BakeoffError(error.message) from error


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(_folder() / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


@cache
def _encoder() -> Any:
    from ctranslate2 import Encoder

    cores = min(os.cpu_count() or 1, _MOST_CORES)
    return Encoder(str(_folder()), compute_type="float32", inter_threads=cores, intra_threads=1)


class MiniLMRuntime(Runtime):
    tasks: frozenset[Task] = frozenset({"embed"})
    batch_size = BATCH_SIZE

    def prepare(self) -> str:
        minilm_weights.converted()
        return IDENTITY

    def load(self) -> None:
        _encoder()

    def run(self, requests: list[Request]) -> list[Outcome]:
        texts = ["\n".join(message.content for message in request.messages) for request in requests]
        return [
            Reply(values=tuple(vector.tolist()), input_tokens=len(token_ids(text)), cost=0.0)
            for text, vector in zip(texts, embed(texts), strict=True)
        ]

    def stop(self) -> None:
        """A batch is over too soon to be worth stopping."""


class MiniLM(InProcessModel):
    def __init__(self) -> None:
        super().__init__("minilm", MiniLMRuntime())
