"""`hf:OWNER/NAME:SPLIT`: a data set's files, from the Hugging Face Hub."""

import re
from pathlib import Path

from bakeoff.core import InputError
from bakeoff.models.local import hub

PREFIX = "hf:"
_ENDINGS = (".jsonl", ".parquet", ".json", ".csv")


def split_files(spec: str) -> list[Path]:
    repository, _, split = spec.removeprefix(PREFIX).partition(":")
    if not split:
        raise InputError(f"{spec} names no split. Write it like hf:ScalerLab/JudgeBench:gpt.")
    client = hub.client()
    try:
        names = client.list_repo_files(repository, repo_type="dataset")
        chosen = _of_split(names, split)
        paths = [Path(client.hf_hub_download(repository, name, repo_type="dataset")) for name in chosen]
    except Exception as error:  # the client's HTTP, Xet and file errors share no base class
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Could not download the data set {repository} from the Hugging Face Hub: {reason}. "
            "Check its name and the connection; for a private one, set HF_TOKEN."
        ) from error
    if not paths:
        tables = ", ".join(name for name in names if name.endswith(_ENDINGS)) or "none"
        raise InputError(f"{repository} has no split {split!r}. Its tables are: {tables}.")
    return paths


def _of_split(names: list[str], split: str) -> list[str]:
    """The Hub's naming: `SPLIT.ext`, `SPLIT-00000-of-00002.ext`, or a folder `SPLIT/`. One format only."""
    pattern = re.compile(rf"(?:^|/){re.escape(split)}(?:/|(?:-\d+(?:-of-\d+)?[^/.]*)?\.\w+$)")
    matching = sorted(filter(pattern.search, names))
    by_format = ([name for name in matching if name.endswith(ending)] for ending in _ENDINGS)
    return next(filter(None, by_format), [])
