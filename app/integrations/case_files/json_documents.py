"""Cases as JSON values: one after another, or in a list."""

from collections.abc import Iterator
from typing import Any

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import check_breadth
from app.integrations.case_files.limits import (
    MOST_CASES,
    MOST_VALUES,
    too_many_cases,
    too_many_values,
)
from app.integrations.case_files.rows import CaseRecords
from app.integrations.file_parsing import (
    DamagedRecord,
    ListTooLong,
    as_stream,
    fully_loaded,
    read_json_values,
)


def read_json_documents(text: str, name: str) -> CaseRecords:
    return CaseRecords(_values(text, name))


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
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
