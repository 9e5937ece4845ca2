"""Cases in CSV and its relatives."""

from collections.abc import Iterator

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import header_tests
from app.integrations.case_files.context import ReadContext
from app.integrations.case_files.rows import CaseRecords, TableRow
from app.integrations.file_parsing import CsvTable, DamagedRecord, as_stream


def read_delimited(text: str, context: ReadContext) -> CaseRecords:
    for is_header in header_tests(context.choice):
        table = CsvTable(as_stream(text, newline=""), is_header)
        if is_header(table.header):
            break
    return CaseRecords(_rows(table, context))


def _rows(table: CsvTable, context: ReadContext) -> Iterator[tuple[int, TableRow]]:
    name, header = context.name, tuple(each.strip() for each in table.header)
    # An empty row comes first, so that a wrong header is named before any row's fault.
    yield 0, TableRow(header, [])
    for record in table:
        if isinstance(record, DamagedRecord):
            raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
        # Many programs write TSV without quoting, and then a stray quote swallows rows.
        if table.separator == "\t" and any("\t" in cell and "\n" in cell for cell in record.value):
            context.remark(
                f"{name}, line {record.line}, opens a quote that joins several lines into one case."
            )
        yield record.line, TableRow(header, record.value)
