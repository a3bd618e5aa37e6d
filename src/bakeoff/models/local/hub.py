"""Model files, from the Hugging Face Hub or a local folder. Needs no torch."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.core import Cause
from bakeoff.models.base import CallError

SMALL_FILES = (".json", ".txt", ".model", ".jinja", ".tiktoken", ".py")
"""Endings of a model's settings, tokenizer and code."""


@dataclass(frozen=True, slots=True)
class PinnedFile:
    """One file of a built-in model, fixed so that everyone gets the same results."""

    repository: str
    revision: str
    name: str
    sha256: str
    megabytes: int

    def fetch(self) -> Path:
        """Its checked copy in the Hub's cache. Touches the network only if that is missing or damaged."""
        hub = client()
        with downloading(self.repository):
            cached = hub.try_to_load_from_cache(self.repository, self.name, revision=self.revision)
            if isinstance(cached, str) and sha256(Path(cached)) == self.sha256:
                return Path(cached)
            announce(f"Downloading {self.name} of {self.repository} ({self.megabytes} MB, once).")
            path = Path(
                hub.hf_hub_download(
                    self.repository, self.name, revision=self.revision, force_download=bool(cached)
                )
            )
            if sha256(path) != self.sha256:
                path.resolve().unlink()
                raise CallError(
                    Cause.SETUP,
                    f"The download of {self.name} from {self.repository} is damaged (wrong checksum) and was "
                    "discarded. Run the command again; if it happens again, check your proxy or HF_ENDPOINT.",
                )
        return path


def client() -> Any:
    """`huggingface_hub`, with its telemetry off."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # it may have been imported before us
    return huggingface_hub


def announce(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def downloading(name: str) -> Iterator[None]:
    """Turn whatever stops a download into a message that says what to do."""
    client()
    from huggingface_hub import errors

    try:
        yield
    except CallError:
        raise
    except errors.GatedRepoError as error:
        message = f"{name} is gated. Accept its terms on the Hugging Face Hub, then set HF_TOKEN."
        raise CallError(Cause.SETUP, message) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        message = (
            f"{name} is neither a folder nor a model on the Hugging Face Hub. "
            "Check the name; for a private model, set HF_TOKEN."
        )
        raise CallError(Cause.SETUP, message) from error
    except Exception as error:  # the client's HTTP, Xet and file errors share no base class
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        message = (
            f"Could not download {name} from the Hugging Face Hub: {reason.rstrip('.')}. "
            "Check the connection and the free disk space, then run the command again."
        )
        raise CallError(Cause.SETUP, message) from error


def local_folder(name: str) -> Path | None:
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 - `Path.expanduser` raises on an unknown ~user
    return folder.resolve() if folder.is_dir() else None


def resolve(name: str) -> str:
    """The commit at the head of a Hub model; offline, the one last seen."""
    with downloading(name):
        return str(client().resolve_revision(name).resolved)


def fetch(name: str, revision: str, choose: Callable[[Sequence[str]], Sequence[str]]) -> Path:
    """The cached folder of a Hub model at a commit, holding the top-level files that `choose` picks."""
    hub = client()
    with downloading(name):
        config = Path(hub.hf_hub_download(name, "config.json", revision=revision))
        try:
            # The commit is the branch's head, and some mirrors list a branch but not a commit.
            names = hub.list_repo_files(name)
        except Exception:
            # Offline, what is cached has to do; loading names any file that is missing.
            return config.parent
        wanted = choose([file for file in names if "/" not in file])
        if missing := [file for file in wanted if not (config.parent / file).exists()]:
            announce(f"Downloading {', '.join(missing)} of {name} (once).")
        for file in missing:
            hub.hf_hub_download(name, file, revision=revision)
    return config.parent


def small_files(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.endswith(SMALL_FILES)]


def weight_files(names: Sequence[str]) -> list[str]:
    """One copy of the weights: many repositories hold several."""
    for start, end in (("model", ".safetensors"), ("pytorch_model", ".bin")):
        if found := [name for name in names if name.startswith(start) and name.endswith(end)]:
            return found
    return []


def folder_digest(folder: Path) -> str:
    """Follows the contents of a model's files, wherever the folder is and whatever else lies in it."""
    names = sorted(path.name for path in folder.iterdir() if path.is_file())
    listing = [(name, sha256(folder / name)) for name in small_files(names) + weight_files(names)]
    return hashlib.sha256(repr(listing).encode()).hexdigest()
