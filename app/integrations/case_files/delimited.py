"""Cases in CSV and its relatives."""

import io
from collections.abc import Iterator

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import is_header, recognise, unused_columns
from app.integrations.case_files.rows import Row
from app.integrations.saved_files.records import Damaged
from app.integrations.saved_files.tables import Table


def read_delimited(text: str, name: str, remarks: list[str]) -> Iterator[Row]:
    table = Table(io.StringIO(text, newline=""), is_header)
    columns = recognise(table.header, name)
    remarks += unused_columns(table.header, columns, name)
    for record in table:
        if isinstance(record, Damaged):
            raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
        # Many programs write TSV without quoting, and then a stray quote swallows rows.
        if table.separator == "\t" and any("\t" in cell and "\n" in cell for cell in record.value):
            remarks.append(
                f"{name}, line {record.line}, opens a quote that joins several lines into one case."
            )
        yield Row.pick(record.line, record.value, columns)
