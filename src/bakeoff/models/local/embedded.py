"""The embedded judge: flan-t5-base on CTranslate2. It answers a yes-or-no question with P(yes)."""

import math
import os
from collections import defaultdict
from typing import Any

from bakeoff.core import Cause
from bakeoff.models.base import CallError, Reply, Request, Task
from bakeoff.models.local import embedded_weights
from bakeoff.models.local.batching import InProcessModel, Outcome, Runtime
from bakeoff.models.local.embedded_text import ANOTHER_JUDGE, Reader

WINDOW = 512
"""Tokens, as the model's configuration states it."""
IDENTITY = f"{embedded_weights.REPOSITORY}@{embedded_weights.REVISION}:int8:1"
"""The last part counts changes to how text is read or scored, which must not reuse stored replies."""
GROUP_SIZE = 8
MAX_THREADS = 8


class EmbeddedRuntime(Runtime):
    tasks: frozenset[Task] = frozenset({"score"})
    batch_size = 64

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads
        """How many cores to use; by default all, up to eight."""
        self._stopped = False

    def prepare(self) -> str:
        embedded_weights.converted()
        return IDENTITY

    def load(self) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        folder = embedded_weights.converted(verify=True)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._reader = Reader(tokenizer)
        self._yes, self._no = tokenizer.token_to_id("▁yes"), tokenizer.token_to_id("▁no")
        # A group to each core scales better than all cores on one group, above all on a busy machine.
        threads = self.threads or min(os.cpu_count() or 1, MAX_THREADS)
        self._translator = ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
        )

    def run(self, requests: list[Request]) -> list[Outcome]:
        outcomes: list[Outcome] = [CallError(Cause.NOT_RUN, "The run was stopped.")] * len(requests)
        # Padding shifts int8 scores enough to flip a close verdict. Only inputs of one length run together,
        # which gives each the very score that it gets alone.
        of_length: dict[int, list[tuple[int, list[str]]]] = defaultdict(list)
        for index, request in enumerate(requests):
            try:
                tokens = self._tokens(request)
                of_length[len(tokens)].append((index, tokens))
            except CallError as error:
                outcomes[index] = error

        started = []
        for length, inputs in sorted(of_length.items(), reverse=True):
            for start in range(0, len(inputs), GROUP_SIZE):
                if self._stopped:
                    return outcomes
                indices, group = zip(*inputs[start : start + GROUP_SIZE], strict=True)
                started.append((length, indices, self._start(list(group))))
        for length, indices, results in started:
            for index, result in zip(indices, results, strict=True):
                outcomes[index] = self._reply(result.result(), length)
        return outcomes

    def stop(self) -> None:
        self._stopped = True

    def _tokens(self, request: Request) -> list[str]:
        if len(request.messages) != 1 or request.messages[0].role != "user":
            message = "The embedded judge only checks an answer against a reference; it is no reward model."
            raise CallError(Cause.SETUP, message)
        if request.messages[0].images:
            raise CallError(Cause.REJECTED, "The embedded judge cannot see images.")
        tokens = self._reader.tokens(request.messages[0].content)
        if len(tokens) > WINDOW:
            raise CallError(
                Cause.TOO_LONG,
                f"Question, answer and reference come to {len(tokens):,} tokens, and the embedded judge "
                f"reads {WINDOW}. {ANOTHER_JUDGE}",
            )
        return tokens

    def _start(self, group: list[list[str]]) -> Any:
        """Queue the first decoder step for a group; blocks while the queue is full."""
        return self._translator.translate_batch(
            group,
            asynchronous=True,
            beam_size=1,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=1,
            return_logits_vocab=True,
        )

    def _reply(self, result: Any, length: int) -> Reply:
        import numpy as np

        logits = np.asarray(result.logits[0][0])
        p_yes = 1 / (1 + math.exp(float(logits[self._no] - logits[self._yes])))
        return Reply(values=(p_yes,), input_tokens=length, output_tokens=1, cost=0.0)


class EmbeddedJudge(InProcessModel):
    def __init__(self) -> None:
        super().__init__("embedded", EmbeddedRuntime())
