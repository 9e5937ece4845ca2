"""Cases as JSON objects, one after another or in a list."""

import io
from collections.abc import Iterator
from typing import Any

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import Columns, is_header, recognise, unused_columns
from app.integrations.case_files.rows import Row
from app.integrations.saved_files.json_values import read_json_values
from app.integrations.saved_files.records import Damaged


def read_json_objects(text: str, name: str, remarks: list[str]) -> Iterator[Row]:
    known: dict[tuple[str, ...], Columns] = {}
    for line, record in _objects(text, name):
        keys = tuple(record)
        if known and not is_header(keys):
            yield Row(line, None, None, None)
            continue
        if keys not in known:
            known[keys] = recognise(keys, f"{name}, line {line},")
            remarks += unused_columns(keys, known[keys], name)
        yield Row.pick(line, list(record.values()), known[keys])


def _objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for record in read_json_values(io.StringIO(text, newline=None), largest_whole=len(text) + 1):
        where = f"{name}, line {record.line},"
        if isinstance(record, Damaged):
            raise InvalidInput(f"{where} {record.problem}.")
        if not isinstance(record.value, dict):
            raise InvalidInput(f'{where} should be an object, like {{"input": …, "expected": …}}.')
        if record.value:
            yield record.line, record.value
