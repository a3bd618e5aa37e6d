"""Sentence embeddings with no key and no torch: all-MiniLM-L6-v2 on ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from bakeoff.core import BakeoffError
from bakeoff.models.base import CallError, Reply, Request, Task
from bakeoff.models.local import hub
from bakeoff.models.local.batching import InProcessModel, Outcome, by_length

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS = hub.PinnedFile(
    REPOSITORY,
    REVISION,
    "onnx/model.onnx",
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    megabytes=90,
)
TOKENIZER = hub.PinnedFile(
    REPOSITORY,
    REVISION,
    "tokenizer.json",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    megabytes=1,
)
IDENTITY = f"{REPOSITORY}@{REVISION}:1"
"""The last part counts changes to the pooling, which must not reuse stored vectors."""
DIMENSIONS = 384
WINDOW = 256
"""Tokens, as sentence-transformers sets it for this model."""
BATCH_SIZE = 32


def embed(texts: Sequence[str]) -> "NDArray[np.float32]":
    """One unit vector for each text: the mean of its tokens' vectors, as in sentence-transformers.

    A text beyond the window is not cut: it is read a window at a time, and the mean is over all its tokens.
    The model is English; see `unreadable_share`.
    """
    import numpy as np

    sums = np.zeros((len(texts), DIMENSIONS), np.float32)
    if not len(texts):
        return sums
    tokenizer, session = _loaded()
    opening, closing = tokenizer.token_to_id("[CLS]"), tokenizer.token_to_id("[SEP]")
    windows = [
        (row, [opening, *ids[start : start + WINDOW - 2], closing])
        for row, ids in enumerate(map(_token_ids, texts))
        for start in range(0, len(ids) or 1, WINDOW - 2)
    ]
    for batch in by_length(windows, lambda window: len(window[1]), BATCH_SIZE):
        padded = np.zeros((len(batch), len(batch[-1][1])), np.int64)
        mask = np.zeros_like(padded)
        for index, (_, ids) in enumerate(batch):
            padded[index, : len(ids)], mask[index, : len(ids)] = ids, 1
        inputs = {"input_ids": padded, "attention_mask": mask, "token_type_ids": np.zeros_like(padded)}
        for (row, ids), vectors in zip(batch, session.run(["last_hidden_state"], inputs)[0], strict=True):
            sums[row] += vectors[: len(ids)].sum(axis=0)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums


def unreadable_share(text: str) -> float:
    """The share of a text's tokens that the model reads as one and the same blank, as it does most Chinese.
    Texts that differ only there get the same vector."""
    ids = _token_ids(text)
    return ids.count(_loaded()[0].token_to_id("[UNK]")) / max(len(ids), 1)


def _token_ids(text: str) -> list[int]:
    whole = text.encode(errors="replace").decode()  # the tokenizer raises on half a surrogate pair
    return list(_loaded()[0].encode(whole, add_special_tokens=False).ids)


@cache
def _loaded() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    try:
        tokenizer_file, weights = TOKENIZER.fetch(), WEIGHTS.fetch()
    except CallError as error:
        raise BakeoffError(error.message) from error
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave idle cores to others
    return tokenizer, onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


class MiniLMRuntime:
    tasks: frozenset[Task] = frozenset({"embed"})
    batch_size = BATCH_SIZE

    def prepare(self) -> str:
        TOKENIZER.fetch()
        WEIGHTS.fetch()
        return IDENTITY

    def load(self) -> None:
        _loaded()

    def run(self, requests: list[Request]) -> list[Outcome]:
        texts = ["\n".join(message.content for message in request.messages) for request in requests]
        return [
            Reply(values=tuple(vector.tolist()), input_tokens=len(_token_ids(text)), cost=0.0)
            for text, vector in zip(texts, embed(texts), strict=True)
        ]

    def stop(self) -> None:
        """A batch is over too soon to be worth stopping."""


class MiniLM(InProcessModel):
    def __init__(self) -> None:
        super().__init__("minilm", MiniLMRuntime())
