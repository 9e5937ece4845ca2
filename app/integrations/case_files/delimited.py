"""Cases in CSV and its relatives."""

from collections.abc import Iterator

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import ColumnChoice, Columns, header_tests, recognise
from app.integrations.case_files.rows import Row, Rows
from app.integrations.saved_files.opening import as_stream
from app.integrations.saved_files.records import Damaged
from app.integrations.saved_files.tables import Table


def read_delimited(text: str, name: str, choice: ColumnChoice, remarks: list[str]) -> Rows:
    for is_header in header_tests(choice):
        table = Table(as_stream(text, newline=""), is_header)
        if is_header(table.header):
            break
    columns = recognise(table.header, name, choice)
    remarks += columns.remarks(name)
    return Rows(_rows(table, columns, name, remarks))


def _rows(table: Table, columns: Columns, name: str, remarks: list[str]) -> Iterator[Row]:
    for record in table:
        if isinstance(record, Damaged):
            raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
        # Many programs write TSV without quoting, and then a stray quote swallows rows.
        if table.separator == "\t" and any("\t" in cell and "\n" in cell for cell in record.value):
            remarks.append(
                f"{name}, line {record.line}, opens a quote that joins several lines into one case."
            )
        yield Row.pick(record.line, record.value, columns)
