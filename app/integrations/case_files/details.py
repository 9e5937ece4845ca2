"""Reads a case's accepted answers, assertions, turns and tool calls from their own columns."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.conversations import arguments_of
from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.core.text import as_text
from app.integrations.case_files.assertions import equal_answer, read_assertion
from app.integrations.case_files.rows import CaseRow, JsonObject
from app.integrations.file_parsing import finite_float

_NAME_KEYS = ("name", "tool_name", "tool")
_ARGUMENT_KEYS = ("arguments", "args", "tool_input", "input", "input_parameters", "parameters")


def from_json_cell(value: Any) -> Any:
    """Return the list, object or quoted string that a cell holds as JSON, or else the cell."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
        with suppress(ValueError, RecursionError):
            check_depth(parsed := json.loads(value, parse_constant=str, parse_float=finite_float))
            return parsed
    return value


def with_answers(row: CaseRow, answers: Any) -> CaseRow:
    """Return the row with a list of accepted answers, of which the first is the one to show."""
    if not isinstance(answers, list):
        return replace(row, expected=answers)
    first, *others = [each for each in answers if each not in (None, "")] or [None]
    return replace(row, expected=first, also_accepted=[it for it in others if it != first] or None)


def with_assertions(row: CaseRow, assertions: list[JsonObject]) -> CaseRow:
    answer = equal_answer(assertions)
    expected = row.expected if answer is None else answer
    return replace(row, expected=expected, assertions=assertions or None)


def with_details(row: CaseRow, cells: JsonObject, where: str) -> CaseRow:
    """Return the row with the cells that `DETAILS` names."""
    given = {name: from_json_cell(cell) for name, cell in cells.items() if cell is not None}
    # Beside an input, a column `turns` may be a mere count.
    if row.input is not None and not isinstance(given.get("turns"), list):
        given.pop("turns", None)
    if isinstance(names := given.get("expected_tools"), str):
        given["expected_tools"] = [name.strip() for name in names.split(",") if name.strip()]
    for name, value in given.items():
        kind, noun = {"user": (str, "text"), "tool_results": (dict, "a JSON object")}.get(
            name, (list, "a JSON list")
        )
        if not isinstance(value, kind):
            raise InvalidInput(f"{where} should have {noun} as `{name}`.")
    if "expected_tools" in given:
        given["expected_tools"] = [expected_call(each, where) for each in given["expected_tools"]]
    assertions = [read_assertion(each, where) for each in given.pop("assertions", [])]
    others = given.pop("also_accepted", None)
    row = replace(row, **given)
    if others:
        row = with_answers(row, [row.expected, *others])
    if row.input is None:
        # A single turn is an ordinary input.
        is_single = row.turns is not None and len(row.turns) == 1
        row = replace(row, input=row.turns[0] if row.turns and is_single else row.turns or row.user)
    answer = equal_answer(assertions)
    if None not in (answer, row.expected) and as_text(answer) != as_text(row.expected):
        raise InvalidInput(f"{where} has an `equals` assertion that is not its expected answer.")
    return with_assertions(row, assertions)


def expected_call(given: Any, where: str) -> JsonObject:
    """Return `{name, arguments}` from a tool's name, or from a call in any usual spelling."""
    call = {"name": given} if isinstance(given, str) else given
    if isinstance(call, dict):
        call = call["function"] if isinstance(call.get("function"), dict) else call
        name = next((call[key] for key in _NAME_KEYS if key in call), None)
        arguments = next((call[key] for key in _ARGUMENT_KEYS if key in call), None)
        if name and isinstance(name, str):
            return {"name": name} | ({"arguments": arguments_of(arguments)} if arguments else {})
    raise InvalidInput(f'{where} has a tool call that is not like {{"name": …, "arguments": …}}.')
