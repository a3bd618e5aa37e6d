"""Writes records so that `open_table` reads them back."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from bakeoff.core import Case, InputError, Message
from bakeoff.formats import csv_export
from bakeoff.formats.cells import list_in
from bakeoff.formats.columns import FIELD_OF, normalised
from bakeoff.formats.images import data_uri
from bakeoff.formats.parquet import write_parquet
from bakeoff.formats.values import json_value, plain, storable

Record = dict[str, Any]
"""One row of a file: JSON values, by column."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, whose file takes the place of `path` only if the block succeeds.

    Makes missing folders. A failure to write raises `InputError`.
    """
    target = path.resolve()
    temporary = target.parent / f".bakeoff-{secrets.token_hex(6)}{target.suffix}"
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        if target.exists():
            temporary.chmod(target.stat().st_mode | 0o200)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_records(records: Iterable[Record], path: Path, format: Literal["csv", "jsonl", "parquet"]) -> None:
    """Streams records that all have the same keys into a file."""
    remaining = iter(records)
    first = next(remaining, None)
    keys = list(first or ["id"])  # Parquet cannot do without a column
    header = [storable(key) for key in keys]
    rows = (_values(record, keys) for record in chain([] if first is None else [first], remaining))
    with replacing(path) as temporary:
        {"csv": _write_csv, "jsonl": _write_jsonl, "parquet": write_parquet}[format](header, rows, temporary)


def _values(record: Record, keys: list[str]) -> list[Any]:
    if record.keys() != set(keys):
        raise ValueError(f"Records differ in their keys: {sorted(record.keys() ^ set(keys))}")
    return [json_value(plain(record[key])) for key in keys]


def _write_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_export.BOM + csv_export.header_line(header) + "\r\n")
        file.writelines(csv_export.row_line(row) + "\r\n" for row in rows)


def _write_jsonl(header: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(
            json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in rows
        )


def case_record(case: Case, response_columns: Mapping[str, str]) -> Record:
    """A case's columns, as `Table.cases(response_columns)` reads them back.

    The cases of one table all give the same keys. A field that would be mistaken for one of the case's
    own columns gets `field_` in front of its name.
    """
    record: Record = {
        "id": case.id,
        "prompt": _prompt_cell(case.prompt),
        **{column: case.responses.get(key) for key, column in response_columns.items()},
        "reference": _one_or_list(case.references),
        "context": case.context,
        "label": case.label,
        "tags": list(case.tags) or None,
        "image": _one_or_list([data_uri(image) for image in case.images]),
    }
    own = set(map(normalised, record))
    for name, value in case.fields.items():
        column = name
        if normalised(name) in own or FIELD_OF.get(normalised(name)) == "tags":
            while column == name or column in case.fields or column in record:
                column = f"field_{column}"
        record[column] = value
    return record


def with_results(case_columns: Record, results: Record) -> Record:
    """A case's columns and then ours. A user's column of the same name is kept under another."""
    record = {}
    for name, value in case_columns.items():
        kept = name
        while kept.lower() in results or (kept != name and kept in case_columns):
            kept = f"field_{kept}"
        record[kept] = value
    return {**record, **results}


def _prompt_cell(prompt: str | tuple[Message, ...]) -> Any:
    if not isinstance(prompt, str):
        return [{"role": turn.role, "content": _content(turn)} for turn in prompt]
    # Text that spells a list of objects could come back as a conversation, so it goes as one text part.
    if any(isinstance(item, dict) for item in list_in(prompt) or ()):
        return [{"type": "text", "text": prompt}]
    return prompt


def _content(turn: Message) -> Any:
    if not turn.images:
        return turn.content
    images = [{"type": "image_url", "image_url": {"url": data_uri(image)}} for image in turn.images]
    return [{"type": "text", "text": turn.content}, *images]


def _one_or_list(texts: Sequence[str]) -> str | list[str] | None:
    if len(texts) == 1 and list_in(texts[0], python=False) is None:
        return texts[0]
    return list(texts) or None
