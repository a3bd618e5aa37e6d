"""`hf:OWNER/NAME:[SUBSET/]SPLIT`: a data set's files, from the Hugging Face Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.core import InputError
from bakeoff.models.local import hub

PREFIX = "hf:"
_ENDINGS = (".jsonl", ".parquet", ".json", ".csv", ".tsv", ".jsonl.gz", ".json.gz", ".csv.gz")


def split_files(spec: str) -> list[Path]:
    repository, _, split = spec.removeprefix(PREFIX).partition(":")
    if not split:
        raise InputError(f"{spec} names no split. Write it like hf:ScalerLab/JudgeBench:gpt.")
    client = hub.client()
    with _explained(repository):
        names = client.list_repo_files(repository, repo_type="dataset")
    subsets = _subsets([name for name in names if name.endswith(_ENDINGS)], split)
    if not subsets:
        tables = ", ".join(name for name in names if name.endswith(_ENDINGS)) or "none"
        raise InputError(f"{repository} has no split {split!r}. Its tables are: {tables}.")
    if len(subsets) > 1:
        choices = ", ".join(f"{PREFIX}{repository}:{subset}" for subset in subsets)
        raise InputError(
            f"{repository} has the split {split!r} in several subsets. Name one or more of: {choices}."
        )
    (chosen,) = subsets.values()
    with _explained(repository):
        return [Path(client.hf_hub_download(repository, name, repo_type="dataset")) for name in chosen]


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's HTTP, Xet and file errors share no base class
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Could not download the data set {repository} from the Hugging Face Hub: {reason}. "
            "Check its name and the connection; for a private one, set HF_TOKEN."
        ) from error


def _subsets(names: list[str], split: str) -> dict[str, list[str]]:
    """The split's files in each folder that has it, under the path that names just them. One format only.

    The Hub's naming is `SPLIT.ext`, `SPLIT-00000-of-00002.ext`, or a folder `SPLIT/`. A leading slash
    means the top folder.
    """
    start = "" if split.startswith("/") else "(?:.*?/)??"
    shard = r"(?:-\d+(?:-of-\d+)?[^/.]*)?\.\w+(?:\.gz)?$"
    pattern = re.compile(rf"({start}{re.escape(split.lstrip('/'))})(?:/|{shard})")
    folders: dict[str, list[str]] = {}
    for name in sorted(names):
        if found := pattern.match(name):
            folders.setdefault(found[1] if "/" in found[1] else f"/{found[1]}", []).append(name)
    if split in folders:
        folders = {split: folders[split]}
    return {path: _in_one_format(files) for path, files in folders.items()}


def _in_one_format(names: list[str]) -> list[str]:
    by_format = ([name for name in names if name.endswith(ending)] for ending in _ENDINGS)
    return next(filter(None, by_format))
