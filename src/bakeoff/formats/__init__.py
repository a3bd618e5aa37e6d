"""Reading tables into cases, and writing records out again."""

from bakeoff.formats.battles import Battle, battles, holds_battles
from bakeoff.formats.cells import context_of
from bakeoff.formats.images import read_image
from bakeoff.formats.limits import UPLOAD_BYTES
from bakeoff.formats.messages import message_record, messages_of
from bakeoff.formats.opening import Data, open_table
from bakeoff.formats.shapes import Shape, Sources, open_tables
from bakeoff.formats.source import Record
from bakeoff.formats.table import Entry, Table
from bakeoff.formats.values import CellError, id_key
from bakeoff.formats.writing import case_record, replacing, with_results, write_records

__all__ = [
    "UPLOAD_BYTES",
    "Battle",
    "CellError",
    "Data",
    "Entry",
    "Record",
    "Shape",
    "Sources",
    "Table",
    "battles",
    "case_record",
    "context_of",
    "holds_battles",
    "id_key",
    "message_record",
    "messages_of",
    "open_table",
    "open_tables",
    "read_image",
    "replacing",
    "with_results",
    "write_records",
]
