"""Cases as JSON objects: one after another, in a list, or in a list under one key."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import check_breadth
from app.integrations.case_files.columns import ColumnChoice, Columns, header_tests, recognise
from app.integrations.case_files.limits import MOST_CASES, too_many_cases
from app.integrations.case_files.rows import Row, Rows
from app.integrations.saved_files.json_values import ListTooLong, read_json_values
from app.integrations.saved_files.long_list import whole
from app.integrations.saved_files.opening import as_stream
from app.integrations.saved_files.records import Damaged

Numbered = tuple[int, Any]

# Parsed, each takes up to 100 bytes, however few it has in the file.
_MOST_VALUES = 40 * MOST_CASES


def read_json_objects(text: str, name: str, choice: ColumnChoice, remarks: list[str]) -> Rows:
    values = _values(text, name)
    first = list(islice(values, 2))
    if len(first) == 1 and (items := _wrapped_list(first[0][1], choice)):
        return Rows(_rows(enumerate(items, 1), name, "item", choice, remarks), "item")
    return Rows(_rows(chain(first, values), name, "line", choice, remarks))


def _values(text: str, name: str) -> Iterator[Numbered]:
    try:
        check_breadth(text.encode(errors="surrogatepass"), _MOST_VALUES)
    except TooLarge:
        raise TooLarge(
            f"{name} holds over {_MOST_VALUES:,} JSON values. A dataset takes at most that many, "
            f"in {MOST_CASES:,} cases."
        ) from None
    try:
        for record in read_json_values(as_stream(text, newline=None), longest_list=MOST_CASES):
            if isinstance(record, Damaged):
                raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
            yield record.line, whole(record.value)
    except ListTooLong:
        raise too_many_cases(name) from None


def _wrapped_list(value: Any, choice: ColumnChoice) -> list[Any] | None:
    if not isinstance(value, dict) or header_tests(choice)[0](list(value)):
        return None
    lists = [
        each for each in value.values() if isinstance(each, list) and each and type(each[0]) is dict
    ]
    return lists[0] if len(lists) == 1 else None


def _rows(
    values: Iterable[Numbered], name: str, counted_in: str, choice: ColumnChoice, remarks: list[str]
) -> Iterator[Row]:
    known: dict[tuple[str, ...], Columns] = {}
    has_both, has_input, _ = header_tests(choice)
    fits = has_input
    for number, record in values:
        where = f"{name}, {counted_in} {number},"
        if not isinstance(record, dict):
            raise InvalidInput(f'{where} should be an object, like {{"input": …, "expected": …}}.')
        if not (keys := tuple(record)):
            continue
        if keys not in known:
            if known and not fits(keys):
                yield Row(number, None, None, None)
                continue
            known[keys] = recognise(keys, where, choice)
            remarks += known[keys].remarks(name)
            fits = has_both if known[keys].expected is not None else fits
        yield Row.pick(number, list(record.values()), known[keys])
