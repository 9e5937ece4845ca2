"""Reads a case's accepted answers, assertions, turns and tool calls.

Assertions have promptfoo's names, and any other is refused.
"""

import csv
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import regex
import yaml

from app.conversations import arguments_of, object_at, string
from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.core.text import as_text, one_line, shorten
from app.integrations.case_files.rows import (
    Assertion,
    CaseRow,
    ExpectedCall,
    JsonObject,
    RecordedCall,
)
from app.integrations.file_parsing import finite_float

EQUALS, RUBRIC, NOT = "equals", "llm-rubric", "not-"
_OF_TEXT = ("contains", "icontains", "starts-with", "regex")
_OF_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_OF_JSON = ("is-json", "contains-json")
# Each of these becomes a rubric for the judge.
_RUBRICS = {
    RUBRIC: "{}",
    "model-graded-closedqa": "{}",
    "factuality": "Answers, and is factually consistent with this reference: {}",
}
_SUPPORTED = (EQUALS, *_OF_TEXT, *_OF_LISTS, *_OF_JSON, *_RUBRICS)
_LONGEST_TAG = 100
_YES, _NO = ("true", "yes", "y", "1", "x"), ("false", "no", "n", "0")
_NAME_KEYS = ("name", "tool_name", "tool")
_ARGUMENT_KEYS = (
    "arguments",
    "args",
    "tool_input",
    "input",
    "input_parameters",
    "parameters",
    "kwargs",
)


class UnsupportedCases(InvalidInput):
    """A case file has something that cannot be skipped without changing what its cases mean."""


def unsupported(where: str, what: str, advice: str = "") -> UnsupportedCases:
    """Return the error for something in a case file that Ratchet cannot measure."""
    return UnsupportedCases(f"{where} has {what}, which Ratchet does not support. {advice}".strip())


def read_assertion(given: Any, where: str) -> Assertion:
    """Return `{type, value}`, with the value in the one form that its type takes."""
    if not isinstance(given, dict) or not isinstance(given.get("type"), str):
        raise InvalidInput(f'{where} has an assertion that is not like {{"type": …, "value": …}}.')
    name, value = given["type"], given.get("value")
    kind = name.removeprefix(NOT)
    if kind not in _SUPPORTED or (kind in _RUBRICS and kind != name):
        raise unsupported(
            where,
            f"the assertion `{shorten(name, 60)}`",
            f"Remove it, or use one of: {', '.join(_SUPPORTED)}.",
        )
    if kind in _OF_JSON:
        return {"type": name, "value": _schema(value, where)} if value else {"type": name}
    if kind in _OF_LISTS:
        listed = value if isinstance(value, list) else _comma_separated(value)
        value = [_text(each, name, where) for each in listed or [None]]
    elif kind != EQUALS or value is None:
        value = _text(value, name, where)
    if kind == "regex":
        try:
            regex.compile(as_text(value))
        except (regex.error, RecursionError) as error:
            raise InvalidInput(f"{where} has a `{name}` that is no pattern: {error}.") from None
    if kind in _RUBRICS:
        return {"type": RUBRIC, "value": _RUBRICS[kind].format(value)}
    return {"type": name, "value": value}


def equal_answer(assertions: list[Assertion]) -> Any:
    """Return the answer that an `equals` assertion spells out, or None."""
    return next((each["value"] for each in assertions if each["type"] == EQUALS), None)


def _text(value: Any, name: str, where: str) -> str:
    if value is None or isinstance(value, dict | list) or not as_text(value).strip():
        raise InvalidInput(f"{where} has a `{name}` assertion whose value is empty or not text.")
    return as_text(value)


def _comma_separated(value: Any) -> list[str]:
    line = " ".join(("" if value is None else as_text(value)).splitlines())
    return [
        each.strip() for each in next(csv.reader([line], skipinitialspace=True)) if each.strip()
    ]


def _schema(value: Any, where: str) -> Any:
    # Loaded only for a schema, since it would slow the start of every command.
    from jsonschema import SchemaError
    from jsonschema.validators import Draft7Validator, validator_for

    try:
        schema = yaml.load(value, yaml.SafeLoader) if isinstance(value, str) else value
        if not isinstance(schema, dict):
            raise SchemaError("it is not an object")
        validator_for(schema, Draft7Validator).check_schema(schema)
    except (SchemaError, yaml.YAMLError, RecursionError, TypeError) as error:
        problem = shorten(str(error).splitlines()[0], 160)
        raise InvalidInput(f"{where} has a JSON schema that is not valid: {problem}.") from None
    return schema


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


def with_assertions(row: CaseRow, assertions: list[Assertion]) -> CaseRow:
    """Return the row with these assertions, and with the answer that `equals` spells out."""
    answer = equal_answer(assertions)
    expected = row.expected if answer is None else answer
    return replace(row, expected=expected, assertions=assertions or None)


def with_details(row: CaseRow, cells: JsonObject, where: str) -> CaseRow:
    """Return the row with the cells that `DETAILS` names."""
    given = {name: from_json_cell(cell) for name, cell in cells.items() if cell is not None}
    row = replace(
        row,
        tags=tags_in(given.pop("tags", None)),
        tools_in_order=_is_yes(given.pop("tools_in_order", False), where) or None,
    )
    # Beside an input, a column `turns` may be a mere count.
    if row.input is not None and not isinstance(given.get("turns"), list):
        given.pop("turns", None)
    if isinstance(names := given.get("expected_tools"), str):
        given["expected_tools"] = _tool_names(names, where)
    _require_types(given, where)
    if "expected_tools" in given:
        given["expected_tools"] = _expected_calls(given["expected_tools"], where)
    if "turns" in given:
        given["turns"] = _user_turns(given["turns"], where) or None
    if "recorded_calls" in given:
        given["recorded_calls"] = [_recorded_call(each, where) for each in given["recorded_calls"]]
    assertions = [read_assertion(each, where) for each in given.pop("assertions", [])]
    others = given.pop("also_accepted", None)
    row = replace(row, **given)
    if others:
        row = with_answers(row, [row.expected, *others])
    if row.input is None:
        # A single turn is an ordinary input.
        script = row.turns[0] if row.turns and not row.turns[1:] else row.turns
        row = replace(row, input=row.user or script)
    answer = equal_answer(assertions)
    if None not in (answer, row.expected) and as_text(answer) != as_text(row.expected):
        raise InvalidInput(f"{where} has an `equals` assertion that is not its expected answer.")
    return with_assertions(row, assertions)


def _require_types(details: JsonObject, where: str) -> None:
    for name, value in details.items():
        kind, noun = {"user": (str, "text"), "tool_results": (dict, "a JSON object")}.get(
            name, (list, "a JSON list")
        )
        if not isinstance(value, kind):
            raise InvalidInput(f"{where} should have {noun} as `{name}`.")


def tags_in(value: Any) -> list[str] | None:
    """Return the tags of a list, of a text such as "refund, vip", or of an object's entries."""
    value = from_json_cell(value)
    if isinstance(value, dict):
        value = [f"{key}:{as_text(item)}" for key, item in value.items()]
    elif isinstance(value, str):
        # pandas writes a list as Python prints it.
        listed = value.strip()[1:-1] if regex.fullmatch(r"\s*\['.*'\]\s*", value) else None
        value = regex.split(r"[,;|\n]" if listed is None else r"',? '|^'|'$", listed or value)
    given = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    tags = (shorten(one_line(normalize("NFC", as_text(each))), _LONGEST_TAG) for each in given)
    return list(dict.fromkeys(filter(None, tags))) or None


def tags_of(record: Any) -> list[str] | None:
    """Return a record's `tags`, or those of its `metadata`, where other tools keep them."""
    fields = object_at(record)
    metadata = object_at(from_json_cell(fields.get("metadata")))
    return tags_in(fields.get("tags")) or tags_in(metadata.get("tags"))


def _tool_names(cell: str, where: str) -> list[str]:
    if cell.lstrip().startswith(("[", "{")):
        raise InvalidInput(f"{where} has `expected_tools` that are not valid JSON.")
    return [name.strip() for name in regex.split("[,;]", cell) if name.strip()]


def _expected_calls(given: list[Any], where: str) -> list[ExpectedCall]:
    calls = [expected_call(each, where) for each in given]
    # Other text may be the input of a tool that takes any.
    if any(string(call.get("arguments")).lstrip().startswith("{") for call in calls):
        raise InvalidInput(f"{where} expects a tool call whose `arguments` are not JSON.")
    return calls


def _is_yes(value: Any, where: str) -> bool:
    word = as_text(value).strip().lower()
    if word not in (*_YES, *_NO):
        raise InvalidInput(f"{where} should have true or false as `tools_in_order`.")
    return word in _YES


def _user_turns(turns: list[Any], where: str) -> list[Any]:
    """Return what the user says in each turn, which may be written as a message."""
    said = [
        turn.get("content") if object_at(turn).get("role") == "user" else turn
        for turn in turns
        if object_at(turn).get("role") != "assistant"
    ]
    if any(each is None or not as_text(each).strip() for each in said):
        raise InvalidInput(f"{where} has an empty turn.")
    return said


def _recorded_call(given: Any, where: str) -> RecordedCall:
    if not isinstance(given, dict) or "result" not in given:
        raise InvalidInput(
            f'{where} has a recorded call that is not like {{"name": …, "arguments": …, '
            '"result": …}.'
        )
    call = expected_call(given, where)
    return RecordedCall(
        name=call["name"],
        arguments=call.get("arguments", {}),
        result=given["result"],
        is_error=given.get("is_error") is True,
    )


def expected_call(given: Any, where: str) -> ExpectedCall:
    """Return `{name, arguments}` from a tool's name, or from a call in any usual spelling."""
    call = {"name": given} if isinstance(given, str) else given
    if isinstance(call, dict):
        call = call["function"] if isinstance(call.get("function"), dict) else call
        name = next((call[key] for key in _NAME_KEYS if key in call), None)
        arguments = next((call[key] for key in _ARGUMENT_KEYS if key in call), None)
        if name := string(name).strip():
            if arguments:
                return {"name": name, "arguments": arguments_of(arguments)}
            return {"name": name}
    raise InvalidInput(f'{where} has a tool call that is not like {{"name": …, "arguments": …}}.')
