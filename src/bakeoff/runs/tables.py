"""From what a job is given as data to the table that it reads."""

from bakeoff.formats import Data, Table, open_table
from bakeoff.runs.options import JobOptions


def table_for(data: Data, options: JobOptions) -> Table:
    return open_table(data, options.get("column"))
