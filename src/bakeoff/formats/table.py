"""A user's table, whatever its format, as records or as cases."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from bakeoff.core import Case, InputError, Label
from bakeoff.formats.cells import images_of, label_of, prompt_of, references_of, tags_of
from bakeoff.formats.columns import Columns
from bakeoff.formats.source import Notes, Source, excerpt
from bakeoff.formats.values import CellError, as_text, is_blank, json_value, plain

T = TypeVar("T")
_LABEL_SAMPLE = 1_000


@dataclass(frozen=True, slots=True)
class _Record:
    where: str
    cells: Mapping[str, Any]

    def read(self, column: str | None, reader: Callable[[Any], T]) -> T:
        try:
            return reader(None if column is None else self.cells.get(column))
        except CellError as error:
            raise InputError(f"{self.where}, column {excerpt(column)}: {error}") from None


@dataclass(frozen=True, slots=True)
class _Layout:
    """The columns that make up a case."""

    single: Mapping[str, str | None]
    responses: Mapping[str, str]
    tags: list[str]
    required: list[str]
    fields: list[str]


class Table:
    """Made by `open_table`. Rows are streamed, and can be read more than once."""

    def __init__(
        self, name: str, source: Source, columns: Mapping[str, str], folder: Path, notes: Notes
    ) -> None:
        self.name = name
        self.header = source.header
        self.notes = notes.texts
        """Things to tell the user. Complete once the rows have been read."""
        self._source = source
        self._folder = folder
        self._notes = notes
        if not self.header:
            raise self._no_rows()
        self._columns = Columns(name, source.header, columns)

    def column(self, name: str) -> str | None:
        """The header that serves a field, or matches another name whatever its case, spaces or hyphens."""
        return self._columns.find(name)

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each non-empty row: where it is, and a cell for every column of `header`, None if missing."""
        count = empty = 0
        for number, raw in self._source.rows():
            where = f"{self.name}, row {number}"
            record = _Record(where, raw)
            reader = partial(plain, on_repair=partial(self._note_repair, where))
            cells = {column: record.read(column, reader) for column in self.header}
            if all(map(is_blank, cells.values())):
                empty += 1
                if empty == 1:
                    first = number
                rows = f"{empty:,} empty rows, from row {first}" if empty > 1 else f"the empty row {first}"
                self._notes.replace("empty", f"{self.name}: skipped {rows}.")
                continue
            count += 1
            yield where, cells
        if not count:
            raise self._no_rows()

    def cases(
        self,
        responses: Mapping[str, str],
        *,
        require: Collection[str] = ("prompt",),
        limit: int | None = None,
    ) -> Iterator[Case]:
        """The rows as cases. A missing column raises at once, and a bad cell when its row is reached.

        `responses` maps each key of `Case.responses` to a field or column. The fields or columns in
        `require` must be there, with no empty cell.
        """
        layout = self._layout(responses, require)
        records = enumerate(islice(self.records(), limit), 1)
        return (self._case(number, _Record(*record), layout) for number, record in records)

    def _layout(self, responses: Mapping[str, str], require: Collection[str]) -> _Layout:
        required = [self._columns.need(name) for name in require]
        answers = {key: self._columns.need(name) for key, name in responses.items()}
        single = {
            field: self.column(field) for field in ("id", "prompt", "reference", "context", "label", "image")
        }
        label = single["label"]
        if label is not None and label not in required and not self._holds_labels(label):
            single["label"] = None
        tags = [column for column in self._columns.tags() if column not in answers.values()]
        for name in self._columns.unused.values():
            self._notes.add(f"--column {name}", f"--column {name}=... was not used: there is no such field.")
        used = {*single.values(), *answers.values(), *tags}
        single["group"] = self.column("group")  # it stays a field too, for templates and the viewer
        return _Layout(single, answers, tags, required, [name for name in self.header if name not in used])

    def _holds_labels(self, column: str) -> bool:
        """Decided for the column as a whole, or the classes a, b and c would be two labels and a stray."""
        for where, cells in islice(self.records(), _LABEL_SAMPLE):
            try:
                label_of(cells[column])
            except CellError as error:
                self._notes.add(
                    "label",
                    f"{where}, column {excerpt(column)}: {error} The column is kept as a plain field.",
                )
                return False
        return True

    def _case(self, number: int, record: _Record, layout: _Layout) -> Case:
        for column in layout.required:
            if is_blank(record.cells[column]):
                raise InputError(
                    f"{record.where}, column {excerpt(column)} is empty. Fill it in, or remove the row."
                )
        single = layout.single
        return Case(
            id=record.read(single["id"], _optional_text) or str(number),
            prompt=record.read(single["prompt"], partial(prompt_of, folder=self._folder)),
            responses={key: record.read(column, as_text) for key, column in layout.responses.items()},
            references=self._references(record, single["reference"]),
            context=record.read(single["context"], _optional_text),
            label=self._label(record, single["label"], layout),
            tags=tuple(dict.fromkeys(tag for column in layout.tags for tag in record.read(column, tags_of))),
            group=record.read(single["group"], _optional_text),
            images=record.read(single["image"], partial(images_of, folder=self._folder)),
            fields={column: json_value(record.cells[column]) for column in layout.fields},
        )

    def _references(self, record: _Record, column: str | None) -> tuple[str, ...]:
        references = record.read(column, partial(references_of, text_only=self._source.text_only))
        if len(references) > 1:
            self._notes.add(
                "references",
                f"{record.where}, column {excerpt(column)}: a list is read as several references, "
                "any of which will do. "
                'If the list itself is the answer, write it as one text in a list: ["[1, 2]"].',
            )
        return references

    def _label(self, record: _Record, column: str | None, layout: _Layout) -> Label | None:
        try:
            return record.read(column, label_of)
        except InputError as error:
            if column in layout.required:
                raise
            self._notes.add("label", f"{error} Such rows are left unlabelled.")
            return None

    def _note_repair(self, where: str) -> None:
        self._notes.add(
            "repair", f"{where} has a NUL or half a surrogate pair. Each, here and below, is read as U+FFFD."
        )

    def _no_rows(self) -> InputError:
        return InputError(f"{self.name} has no rows. Add a row for each case.")


def _optional_text(cell: Any) -> str | None:
    return None if is_blank(cell) else as_text(cell)
