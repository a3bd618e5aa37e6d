"""Chooses the reader for what the user passed."""

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from bakeoff.core import InputError
from bakeoff.formats import limits
from bakeoff.formats.columns import header_words
from bakeoff.formats.delimited import read_delimited
from bakeoff.formats.in_memory import read_object
from bakeoff.formats.json_rows import read_json
from bakeoff.formats.parquet import read_parquet
from bakeoff.formats.source import Notes, Source
from bakeoff.formats.table import Table
from bakeoff.formats.values import storable
from bakeoff.formats.workbook import read_workbook


class Frame(Protocol):
    """A pandas or polars DataFrame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]] | Frame

_FORMATS = ".csv, .tsv, .json, .jsonl, .parquet or .xlsx"


def open_table(data: Data, columns: Mapping[str, str] | None = None) -> Table:
    """Opens a file, dicts, a dict of columns or a DataFrame. `columns` maps fields to its own headers."""
    columns = columns or {}
    notes = Notes()
    if not isinstance(data, str | os.PathLike):
        name, source = read_object(data)
        return Table(name, source, columns, Path.cwd(), notes)
    name = storable(os.fspath(data))
    if "://" in name:
        raise InputError(f"{name} is a URL, and Bakeoff fetches none. Download the file and give its path.")
    path = Path(os.path.expanduser(data)).absolute()  # noqa: PTH111 (never raises)
    try:
        source = _read_file(path, name, header_words(columns.values()), notes)
    except FileNotFoundError:
        raise InputError(f"There is no file {name}. Check its name and the current folder.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
    return Table(name, source, columns, path.parent, notes)


def _read_file(path: Path, name: str, words: frozenset[str], notes: Notes) -> Source:
    about = path.stat()
    if not stat.S_ISREG(about.st_mode):
        kind = "a folder" if stat.S_ISDIR(about.st_mode) else "a pipe or device"
        raise InputError(f"{name} is {kind}. Name a {_FORMATS} file.")
    if about.st_size > limits.FILE_BYTES:
        raise InputError(f"{name} is over the limit of {limits.FILE_BYTES // limits.MB:,} MB. Split it.")
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return read_delimited(path, name, words, notes)
        case ".json" | ".jsonl" | ".ndjson":
            return read_json(path, name, words, notes)
        case ".parquet" | ".pq":
            return read_parquet(path, name)
        case ".xlsx" | ".xlsm":
            return read_workbook(path, name, words, notes)
    raise InputError(
        f"{name} is not in a format that Bakeoff reads. Unpack, save or rename it as {_FORMATS}."
    )
