"""Reads a case file, whose format is recognised from its content."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import ROLES, ColumnChoice, header_tests
from app.integrations.case_files.formats import adk, promptfoo, pydantic_evals
from app.integrations.case_files.formats.chats import without_shared_instructions
from app.integrations.case_files.formats.columnar import read_columnar
from app.integrations.case_files.records import read_records
from app.integrations.case_files.rows import (
    MOST_CASES,
    CaseRecords,
    CaseRow,
    FindFiles,
    ReadContext,
    Rows,
    too_many_cases,
)

_MOST_REMARKS = 5
_MOST_COLUMNS = 20
_MESSAGE_KEYS = ({"role", "content"}, {"role", "parts"}, {"from", "value"})
# Formats that are one object for the whole file, and formats that are known by a record.
_DOCUMENTS = (
    (adk.is_eval_set, adk.read_eval_set),
    (promptfoo.is_config, promptfoo.read_config),
    (pydantic_evals.is_dataset, pydantic_evals.read_dataset),
)
_RECORDS = (
    (promptfoo.is_test, promptfoo.read_tests),
    (adk.is_older_eval_case, adk.read_older_eval_set),
)


@dataclass(frozen=True)
class CaseFile:
    """The cases that were read from a file, and what was guessed or left out."""

    # Either each has a label, or none has.
    rows: list[CaseRow]
    # Those without an input, or without the label that others have. Neither is ever made up.
    incomplete_lines: list[int]
    # Guesses that were made, for the user to check.
    remarks: list[str]
    counted_in: str
    # The columns that were taken.
    columns: ColumnChoice
    # The paths of other files that it takes cases from.
    included: list[str]


def read_case_file(
    content: bytes,
    name: str,
    choice: ColumnChoice | None = None,
    find_files: FindFiles | None = None,
) -> CaseFile:
    """Read a file's cases. Raises InvalidInput, which names the place and the fault."""
    context = ReadContext(name, choice or ColumnChoice(), find_files)
    read = _rows(read_records(content, context), context)
    rows = list(islice(read.rows, MOST_CASES + 1))
    if len(rows) > MOST_CASES:
        raise too_many_cases(name)
    rows = without_shared_instructions(rows, context)
    is_labelled = any(row.has_label for row in rows)
    expects_tools = any(row.expected_tools for row in rows)

    def is_complete(row: CaseRow) -> bool:
        # An empty list of tool calls expects that none is made.
        is_told = row.has_label or (expects_tools and row.expected_tools == [])
        return row.input is not None and is_told == is_labelled

    if not any(map(is_complete, rows)):
        raise InvalidInput(f"{name} has no row with both an input and an expected answer.")
    taken = (",".join(islice(context.columns[role], _MOST_COLUMNS)) or None for role in ROLES)
    return CaseFile(
        list(filter(is_complete, rows)),
        [row.line for row in rows if not is_complete(row)],
        list(context.remarks)[:_MOST_REMARKS],
        read.counted_in,
        ColumnChoice(*taken),
        list(dict.fromkeys(context.included)),
    )


def _rows(records: CaseRecords, context: ReadContext) -> Rows:
    first = list(islice(records.items, 1))
    # A table's fault in a later row must not hide that its header is wrong.
    if first and isinstance(first[0][1], dict):
        first += islice(records.items, 1)
    records = CaseRecords(chain(first, records.items), records.counted_in)
    record = first[0][1] if first else None
    if len(first) == 1 and isinstance(record, dict):
        for is_known, read_document in _DOCUMENTS:
            if is_known(record):
                return read_document(record, context)
        is_one_case = any(is_known(record) for is_known, _ in _RECORDS)
        if not is_one_case and (items := _wrapped_list(record, context.choice)):
            records, record = CaseRecords(enumerate(items, 1), "item"), items[0]
    read = next((read for is_known, read in _RECORDS if is_known(record)), read_columnar)
    return read(records, context)


def _wrapped_list(document: dict[str, Any], choice: ColumnChoice) -> list[Any] | None:
    """Return the one list of objects in a document that is not itself a case."""
    if header_tests(choice)[0](list(document)):
        return None
    lists = [
        each
        for each in document.values()
        if isinstance(each, list) and each and type(each[0]) is dict
    ]
    is_chat = len(lists) == 1 and any(lists[0][0].keys() >= keys for keys in _MESSAGE_KEYS)
    return lists[0] if len(lists) == 1 and not is_chat else None
