"""Opens a case file as a table or as documents, by its content."""

from collections.abc import Iterator
from typing import Any

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import check_breadth
from app.core.text import decode, encoding_note
from app.integrations.case_files.columns import header_tests
from app.integrations.case_files.rows import (
    MOST_CASES,
    MOST_VALUES,
    CaseRecords,
    ReadContext,
    TableRow,
    too_many_cases,
    too_many_values,
)
from app.integrations.case_files.workbook import read_workbook
from app.integrations.case_files.yaml_documents import read_yaml_documents
from app.integrations.file_parsing import (
    WORKBOOK_STARTS,
    CsvTable,
    DamagedRecord,
    ListTooLong,
    as_stream,
    fully_loaded,
    read_json_values,
    starts_as_json,
)

_UNSUPPORTED = {b"PAR1": "a Parquet", b"ARROW1": "an Arrow", b"\x1f\x8b": "a gzip"}


def read_records(content: bytes, context: ReadContext) -> CaseRecords:
    """Return a file's table rows or documents."""
    name = context.name
    if content.startswith(WORKBOOK_STARTS):
        return read_workbook(content, context)
    for start, kind in _UNSUPPORTED.items():
        if content.startswith(start):
            raise InvalidInput(f"{name} is {kind} file. Save the cases as CSV or JSONL.")
    decoded = decode(content, name)
    if note := encoding_note(name, decoded.encoding):
        context.remark(note)
    text = decoded.text.lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    if (documents := read_yaml_documents(text, name)) is not None:
        return documents
    if starts_as_json(text):
        return CaseRecords(_json_values(text, name))
    return _read_delimited(text, context)


def _read_delimited(text: str, context: ReadContext) -> CaseRecords:
    for is_header in header_tests(context.choice):
        table = CsvTable(as_stream(text, newline=""), is_header)
        if is_header(table.header):
            break
    return CaseRecords(_table_rows(table, context))


def _table_rows(table: CsvTable, context: ReadContext) -> Iterator[tuple[int, TableRow]]:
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


def _json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    try:
        check_breadth(text.encode(errors="surrogatepass"), MOST_VALUES)
    except TooLarge:
        raise too_many_values(name, "JSON", MOST_VALUES) from None
    try:
        for record in read_json_values(as_stream(text, newline=None), longest_list=MOST_CASES):
            if isinstance(record, DamagedRecord):
                raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
            yield record.line, fully_loaded(record.value)
    except ListTooLong:
        raise too_many_cases(name) from None
