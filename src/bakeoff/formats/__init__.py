"""Reading tables into cases, and writing records out again."""

from bakeoff.formats.images import read_image
from bakeoff.formats.limits import UPLOAD_BYTES
from bakeoff.formats.opening import Data, open_table
from bakeoff.formats.table import Table
from bakeoff.formats.writing import Record, case_record, replacing, with_results, write_records

__all__ = [
    "UPLOAD_BYTES",
    "Data",
    "Record",
    "Table",
    "case_record",
    "open_table",
    "read_image",
    "replacing",
    "with_results",
    "write_records",
]
