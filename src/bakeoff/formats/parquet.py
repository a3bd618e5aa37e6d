"""Parquet in and out, through DuckDB."""

import glob
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.core import InputError
from bakeoff.formats import limits
from bakeoff.formats.in_memory import header_of
from bakeoff.formats.source import Rows, Source
from bakeoff.formats.values import number

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_PIECE_BYTES = 16 * limits.MB
_FROM = "FROM read_parquet(?, hive_partitioning = false)"


def _connect() -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,
            "memory_limit": f"{limits.PARQUET_MEMORY_BYTES}B",
            "temp_directory": "",
            "enable_external_file_cache": False,
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def _literal(path: Path) -> str:
    """DuckDB takes a path as a pattern, and a relative one as perhaps a URL."""
    return glob.escape(str(path.absolute()))


@contextmanager
def _reading(name: str) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    try:
        with _connect() as connection:
            yield connection
    except (duckdb.Error, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        if "Out of Memory" in str(error):
            raise InputError(
                f"{name} has rows that unpack to more than the limit of "
                f"{limits.PARQUET_MEMORY_BYTES // limits.MB} MB at once. "
                "Write it with smaller row groups, or as JSON Lines."
            ) from None
        raise InputError(f"{name} cannot be read as Parquet ({cause}). Write or download it again.") from None


def read_parquet(path: Path, name: str) -> Source:
    file = [_literal(path)]
    with _reading(name) as connection:
        types = [row[1] for row in connection.execute(f"DESCRIBE SELECT * {_FROM}", file).fetchall()]
        schema = connection.execute("SELECT name, num_children FROM parquet_schema(?)", file).fetchall()
    header = header_of(_top_level(schema), name)
    select = ", ".join(_selected(f"#{place}", kind) for place, kind in enumerate(types, 1))
    json_columns = [column for column, kind in zip(header, types, strict=True) if kind == "JSON"]

    def rows() -> Rows:
        with _reading(name) as connection:
            result = connection.execute(f"SELECT {select} {_FROM}", file)
            for row, values in enumerate(iter(result.fetchone, None), 1):
                cells = dict(zip(header, values, strict=True))
                for column in json_columns:
                    cells[column] = _decoded(cells[column])
                yield row, cells

    return Source(header, rows)


def _top_level(schema: Sequence[tuple[Any, ...]]) -> Iterator[str]:
    """The columns' true names: a query would rename the second of `Prompt` and `prompt`."""
    nested = 0
    for name, children in schema[1:]:
        if not nested:
            yield name
        nested = max(nested - 1, 0) + (children or 0)


def _selected(column: str, kind: str) -> str:
    if kind == "FLOAT":
        return f"{column}::VARCHAR::DOUBLE"  # 0.1, not 0.10000000149
    if "WITH TIME ZONE" in kind:  # as Python objects these would need pytz
        return f"{column}::VARCHAR"
    return column


def _decoded(text: str | None) -> Any:
    try:
        return text and json.loads(text, parse_float=number, parse_constant=number)
    except ValueError:
        return text


def write_parquet(header: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    """Spools the rows as JSON Lines, since a column's type is known only after its last value."""
    import duckdb

    kinds: list[set[str]] = [set() for _ in header]

    def line(row: Sequence[Any]) -> bytes:
        for seen, value in zip(kinds, row, strict=True):
            if value is not None:
                seen.add(_kind(value))
        return json.dumps({f"c{place}": value for place, value in enumerate(row)}).encode() + b"\n"

    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".bakeoff-") as folder:
        pieces = list(_spool(map(line, rows), Path(folder)))
        largest = max(piece.stat().st_size for piece in pieces)
        columns = {f"c{place}": _column_type(seen) for place, seen in enumerate(kinds)}
        select = ", ".join(f"c{place} AS {_identifier(name)}" for place, name in enumerate(header))
        try:
            with _connect() as connection:
                # Needed to cut row groups by size. The one thread keeps the order all the same.
                connection.execute("SET preserve_insertion_order = false")
                connection.execute(
                    f"COPY (SELECT {select} FROM read_json($pieces, format = 'newline_delimited', "
                    f"columns = {columns}, hive_partitioning = false, "
                    f"maximum_object_size = {max(largest, _PIECE_BYTES) + 1})) "
                    f"TO $path (FORMAT parquet, ROW_GROUP_SIZE_BYTES {_PIECE_BYTES}, USE_TMP_FILE false)",
                    {"pieces": list(map(_literal, pieces)), "path": str(path.absolute())},
                )
        except duckdb.Error as error:
            raise OSError(str(error).partition("\n")[0]) from None


def _spool(lines: Iterator[bytes], folder: Path) -> Iterator[Path]:
    """Small files, because DuckDB takes 2,048 rows of one file at a time, however long they are."""
    for index in count():
        piece = folder / f"{index:08}.jsonl"
        size = 0
        with piece.open("wb") as file:
            while size < _PIECE_BYTES and (line := next(lines, None)):
                size += file.write(line)
        yield piece
        if size < _PIECE_BYTES:
            return


def _kind(value: Any) -> str:
    if isinstance(value, bool):
        return "BOOLEAN"
    if isinstance(value, int):
        return "BIGINT" if abs(value) <= 2**53 else "JSON"
    if isinstance(value, float):
        return "DOUBLE"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "VARCHAR[]"
    return "VARCHAR" if isinstance(value, str) else "JSON"


def _column_type(kinds: set[str]) -> str:
    if kinds == {"BIGINT", "DOUBLE"}:
        return "DOUBLE"
    return "JSON" if len(kinds) > 1 else next(iter(kinds), "VARCHAR")


def _identifier(name: str) -> str:
    return '"' + (name or " ").replace('"', '""') + '"'
