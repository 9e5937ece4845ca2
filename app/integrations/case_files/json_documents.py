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
from app.integrations.case_files.rows import Records
from app.integrations.file_parsing.files import as_stream
from app.integrations.file_parsing.json_values import ListTooLong, fully_loaded, read_json_values
from app.integrations.file_parsing.records import DamagedRecord


def read_json_documents(text: str, name: str) -> Records:
    return Records(_values(text, name))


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
