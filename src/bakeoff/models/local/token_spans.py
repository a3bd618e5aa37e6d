"""Where a model's tokens begin and end in a text, from whichever tokenizer file it ships."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bakeoff.core import InputError
from bakeoff.models.base import CallError
from bakeoff.models.local import hub

Spans = list[tuple[int, int]]


@dataclass(frozen=True)
class TokenSpans:
    of: Callable[[str], Spans]
    """Each token's first character and the one after its last."""
    added: int
    """The tokens, such as BOS, that the model puts around a prompt."""

    def count(self, prompt: str) -> int:
        return len(self.of(prompt)) + self.added


def _from_json(path: Path) -> TokenSpans:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return TokenSpans(
        lambda text: list(tokenizer.encode(text, add_special_tokens=False).offsets), len(tokenizer.encode(""))
    )


def _from_sentencepiece(path: Path) -> TokenSpans:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=str(path))
    return TokenSpans(
        lambda text: list(processor.encode(text, return_type="offset_mapping")["offsets"]),
        int(processor.bos_id() >= 0),
    )


_READERS = {"tokenizer.json": _from_json, "tokenizer.model": _from_sentencepiece}


def load_token_spans(name_or_folder: str) -> TokenSpans:
    """Raises `InputError` if the Hub model or folder has no tokenizer to be had."""
    folder = hub.local_folder(name_or_folder)
    for name, read in _READERS.items():
        try:
            path = folder / name if folder else _on_the_hub(name_or_folder, name)
            if path and path.exists():
                return read(path)
        except CallError as error:
            raise InputError(error.message) from error
        except Exception as error:  # `tokenizers` raises the bare class
            raise InputError(f"{name_or_folder} has no readable {name} ({error}).") from error
    raise InputError(f"{name_or_folder} has no tokenizer.json or tokenizer.model.")


@cache
def _on_the_hub(repository: str, name: str) -> Path | None:
    with hub.downloading(repository):
        from huggingface_hub.errors import RemoteEntryNotFoundError

        client = hub.client()
        if client.try_to_load_from_cache(repository, name) is client._CACHED_NO_EXIST:
            return None  # known to be missing, so that the other file is found offline too
        try:
            return Path(client.hf_hub_download(repository, name))
        except RemoteEntryNotFoundError:
            return None
