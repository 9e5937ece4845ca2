"""Reads a case file, whose format is recognised from its content."""

from dataclasses import dataclass
from itertools import islice

from app.core.errors import InvalidInput
from app.core.text import decode, encoding_note
from app.integrations.case_files.columns import ColumnChoice
from app.integrations.case_files.delimited import read_delimited
from app.integrations.case_files.json_lines import read_json_objects
from app.integrations.case_files.limits import MOST_CASES, too_many_cases
from app.integrations.case_files.rows import Row, Rows
from app.integrations.case_files.workbook import read_workbook
from app.integrations.saved_files.json_values import starts_as_json
from app.integrations.saved_files.opening import WORKBOOK_STARTS

_MOST_REMARKS = 5


@dataclass(frozen=True)
class CaseFile:
    # Either each has an expected answer, or none has.
    rows: list[Row]
    # Those without an input, or without the answer that others have. Neither is ever made up.
    incomplete_lines: list[int]
    # Guesses that were made, for the user to check.
    remarks: list[str]
    counted_in: str


def read_case_file(content: bytes, name: str, choice: ColumnChoice | None = None) -> CaseFile:
    remarks: list[str] = []
    read = _read(content, name, choice or ColumnChoice(), remarks)
    rows = list(islice(read.rows, MOST_CASES + 1))
    if len(rows) > MOST_CASES:
        raise too_many_cases(name)
    is_labelled = any(row.expected is not None for row in rows)

    def is_complete(row: Row) -> bool:
        return row.input is not None and (row.expected is not None) == is_labelled

    if not any(map(is_complete, rows)):
        raise InvalidInput(f"{name} has no row with both an input and an expected answer.")
    return CaseFile(
        list(filter(is_complete, rows)),
        [row.line for row in rows if not is_complete(row)],
        list(dict.fromkeys(remarks))[:_MOST_REMARKS],
        read.counted_in,
    )


def _read(content: bytes, name: str, choice: ColumnChoice, remarks: list[str]) -> Rows:
    if content.startswith(WORKBOOK_STARTS):
        return read_workbook(content, name, choice, remarks)
    decoded = decode(content, name)
    if note := encoding_note(name, decoded.encoding):
        remarks.append(note)
    text = decoded.text.lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    read = read_json_objects if starts_as_json(text) else read_delimited
    return read(text, name, choice, remarks)
