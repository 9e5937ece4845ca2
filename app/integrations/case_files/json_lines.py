"""JSON objects, one after another or in a list."""

import json
import re
from collections.abc import Iterator
from math import isfinite
from typing import Any

from app.core.errors import InvalidInput
from app.core.nesting import DEEPEST, check_depth
from app.integrations.case_files.columns import Columns, is_header, recognise, unused_columns
from app.integrations.case_files.rows import Row

_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff\x1a\x1e]|(?:#|//|```)[^\n]*)*")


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
    decoder = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite)
    line, counted, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, end = decoder.raw_decode(text, start)
            check_depth(record)
        except RecursionError:
            raise InvalidInput(f"{name}, line {line}, is nested over {DEEPEST} deep.") from None
        except ValueError as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise InvalidInput(f"{name}, line {line}, is not valid JSON: {cause}.") from None
        if not isinstance(record, dict):
            raise InvalidInput(
                f'{name}, line {line}, should be an object, like {{"input": …, "expected": …}}.'
            )
        if record:
            yield line, record


def _finite(digits: str) -> float:
    if not isfinite(float(digits)):
        raise ValueError(f"{digits} is too large a number")
    return float(digits)
