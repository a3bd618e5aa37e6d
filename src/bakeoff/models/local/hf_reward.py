"""Reward models with transformers: one number for a conversation."""

import math
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import torch
import transformers

from bakeoff.core import Cause
from bakeoff.models.base import CallError, Reply, Request
from bakeoff.models.local.hf_network import Encoded, Network, as_chat, refuse_images


def reward_network(folder: Path, config: Mapping[str, Any], trust_remote_code: bool) -> Network:
    classifier = "AutoModelForSequenceClassification"
    if "SequenceClassification" in config["architectures"][0] or classifier in config.get("auto_map", ()):
        return Classifier(folder, trust_remote_code)
    return SelfScoring(folder, trust_remote_code)


class Classifier(Network):
    """The reward is the first logit of a sequence-classification head."""

    def __init__(self, folder: Path, trust_remote_code: bool) -> None:
        super().__init__(folder, transformers.AutoModelForSequenceClassification, trust_remote_code)
        self._config = self.model.config.get_text_config()
        self._own_padding = getattr(self._config, "pad_token_id", None)

    def encode(self, request: Request) -> Encoded:
        refuse_images(request)
        extras = {}
        if self.tokenizer.chat_template:
            ids = self.templated(request.messages, reply_follows=False)
        else:  # encoders are trained on a (question, answer) pair
            *earlier, last = (message.content for message in request.messages)
            pair = self.tokenizer(["\n\n".join(earlier)], [last], verbose=False)
            ids = pair["input_ids"][0]
            extras = {name: pair[name][0] for name in ("token_type_ids",) if name in pair}
        self.check_fits(len(ids))
        return Encoded(request, ids, extras)

    def answer(self, batch: list[Encoded]) -> list[Reply]:
        padding = self._own_padding
        if padding is None:
            # A decoder is read at its last token that is not padding, so no row may end in the stand-in.
            last = {row.ids[-1] for row in batch}
            padding = self._config.pad_token_id = next(token for token in count() if token not in last)

        def padded(rows: list[list[int]], filler: int) -> Any:
            return self.tensor([row + [filler] * (batch[-1].length - len(row)) for row in rows])

        with torch.inference_mode():
            logits = self.model(
                input_ids=padded([row.ids for row in batch], padding),
                attention_mask=padded([[1] * row.length for row in batch], 0),
                **{name: padded([row.extras[name] for row in batch], 0) for name in batch[0].extras},
            ).logits
        return [_reply(row, reward) for row, reward in zip(batch, logits[:, 0].tolist(), strict=True)]


class SelfScoring(Network):
    """InternLM2's interface: the model's own code has `get_score(tokenizer, chat)`."""

    def __init__(self, folder: Path, trust_remote_code: bool) -> None:
        super().__init__(folder, transformers.AutoModel, trust_remote_code)
        if not hasattr(self.model, "get_score"):
            raise ValueError("it is neither a sequence classifier nor has it a get_score method")

    def encode(self, request: Request) -> Encoded:
        refuse_images(request)
        if not self.tokenizer.chat_template:
            raise CallError(Cause.SETUP, "its tokenizer has no chat template.")
        ids = self.templated(request.messages, reply_follows=False)
        self.check_fits(len(ids), spare=1)  # `get_score` adds a reward token
        return Encoded(request, ids, alone=True)

    def answer(self, batch: list[Encoded]) -> list[Reply]:
        with torch.inference_mode():
            return [
                _reply(row, float(self.model.get_score(self.tokenizer, as_chat(row.request.messages))))
                for row in batch
            ]


def _reply(row: Encoded, reward: float) -> Reply:
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}")  # it would compare as a tie
    return Reply(values=(reward,), input_tokens=row.length, cost=0.0)
