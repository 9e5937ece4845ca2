"""Reads a case file, whose format is recognised from its content."""

from dataclasses import dataclass
from itertools import islice

from app.core.errors import InvalidInput
from app.core.text import decode
from app.integrations.case_files.delimited import read_delimited
from app.integrations.case_files.json_lines import read_json_objects
from app.integrations.case_files.rows import Row
from app.integrations.saved_files.json_values import starts_as_json
from app.integrations.saved_files.opening import WORKBOOK_STARTS

MOST_CASES = 100_000
_MOST_REMARKS = 5


@dataclass(frozen=True)
class CaseFile:
    rows: list[Row]
    # Lines without an input or without an expected answer. Neither is ever made up.
    incomplete_lines: list[int]
    # Guesses that were made, for the user to check.
    remarks: list[str]


def read_case_file(content: bytes, name: str) -> CaseFile:
    if content.startswith(WORKBOOK_STARTS):
        raise InvalidInput(f"{name} is a workbook or an archive. Save the cases as CSV or JSONL.")
    decoded, remarks = decode(content, name), []
    if not decoded.encoding.startswith("utf"):
        remarks.append(
            f"{name} was read as {decoded.encoding}. If that is wrong, save it as UTF-8."
        )
    text = decoded.text.lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    read = read_json_objects if starts_as_json(text) else read_delimited
    rows = list(islice(read(text, name, remarks), MOST_CASES + 1))
    if len(rows) > MOST_CASES:
        raise InvalidInput(f"{name} has over {MOST_CASES:,} cases, the most that a dataset holds.")
    complete = [row for row in rows if row.input is not None and row.expected is not None]
    if not complete:
        raise InvalidInput(f"{name} has no row with both an input and an expected answer.")
    incomplete = [row.line for row in rows if row.input is None or row.expected is None]
    return CaseFile(complete, incomplete, list(dict.fromkeys(remarks))[:_MOST_REMARKS])
