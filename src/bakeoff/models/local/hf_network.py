"""What loaded chat and reward models share. This module and its two users import torch."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from bakeoff.core import Cause, Message
from bakeoff.models.base import CallError, Reply, Request


@dataclass(frozen=True, slots=True)
class Encoded:
    request: Request
    ids: list[int]
    extras: Mapping[str, Any] = field(default_factory=dict)
    """The model's other inputs, such as pixels."""
    settings: Hashable = ()
    """Requests share a batch only where these are equal."""
    alone: bool = False

    @property
    def length(self) -> int:
        return len(self.ids)


class Network(ABC):
    """A tokenizer, and weights on the best device."""

    def __init__(self, folder: Path, auto_class: Any, trust_remote_code: bool) -> None:
        self.stopped = False
        self.device = best_device()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=trust_remote_code
        )
        # Most CPUs are slow in 16 bits, and its rounding would make scores depend on the batch.
        dtype = torch.float32 if self.device == "cpu" else "auto"
        transformers.logging.disable_progress_bar()  # it would tear the job's own bar
        model, report = auto_class.from_pretrained(
            folder, dtype=dtype, trust_remote_code=trust_remote_code, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):
            raise ValueError(f"its files lack weights such as {missing[0]}, which would be left random")
        self.model = model.to(self.device).eval()
        self.window = self._window()

    @abstractmethod
    def encode(self, request: Request) -> Encoded: ...

    @abstractmethod
    def answer(self, batch: list[Encoded]) -> list[Reply]:
        """Replies to requests of equal settings, shortest first."""

    def check_fits(self, tokens: int, spare: int = 0) -> None:
        if tokens + spare > self.window:
            message = f"the input is {tokens:,} tokens, and the model's window is {self.window:,}."
            raise CallError(Cause.TOO_LONG, message)

    def templated(self, messages: Sequence[Message], *, reply_follows: bool, **settings: bool) -> list[int]:
        """A conversation's tokens in the model's own chat layout, which brings its own special tokens."""
        text = self.tokenizer.apply_chat_template(
            as_chat(messages), tokenize=False, add_generation_prompt=reply_follows, **settings
        )
        return self.token_ids(text, special=False)

    def token_ids(self, text: str, *, special: bool) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    def tensor(self, rows: list[list[int]]) -> Any:
        return torch.tensor(rows, device=self.device)

    def free_memory(self) -> None:
        if self.device == "cuda":
            torch.cuda.empty_cache()
        elif self.device == "mps":
            torch.mps.empty_cache()

    def _window(self) -> int:
        positions = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        stated = self.tokenizer.model_max_length
        # Tokenizers often understate the window, but RoBERTa's two reserved positions show only there.
        return int(stated if not positions or positions - 2 == stated else positions)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def as_chat(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]


def refuse_images(request: Request) -> None:
    if any(message.images for message in request.messages):
        raise CallError(Cause.REJECTED, "this model cannot see images. Name a vision model.")
