"""The datasets of pydantic-evals, in YAML or JSON."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.conversations import object_at, objects
from app.core.errors import InvalidInput
from app.core.text import as_text, shorten
from app.integrations.case_files.details import (
    EQUALS,
    RUBRIC,
    expected_call,
    read_assertion,
    tags_of,
    unsupported,
    with_assertions,
)
from app.integrations.case_files.rows import CaseRow, JsonObject, ReadContext, Rows

_CASE_KEYS = {"name", "inputs", "metadata", "expected_output", "evaluators"}
# The evaluators that Ratchet supports, each with the argument that its short form gives.
_FIRST_ARGUMENTS = {
    "Equals": "value",
    "EqualsExpected": "evaluation_name",
    "Contains": "value",
    "IsInstance": "type_name",
    "LLMJudge": "rubric",
    "ToolCorrectness": "expected_tools",
    "ArgumentCorrectness": "tool_name",
}
_JSON_TYPES = {"dict": "object", "list": "array", "int": "integer", "float": "number"}


def is_dataset(document: Any) -> bool:
    """Return whether a document is a dataset of pydantic-evals."""
    cases = objects(object_at(document).get("cases"))
    return bool(cases) and (
        "evaluators" in document
        or any("evaluators" in case for case in cases)
        or all("inputs" in case and case.keys() <= _CASE_KEYS for case in cases)
    )


def read_dataset(document: JsonObject, context: ReadContext) -> Rows:
    """Return the dataset's cases."""
    context.took("input", "inputs")
    if document.get("report_evaluators"):
        context.remark(f"Ratchet does not compute the `report_evaluators` of {context.name}.")
    shared = _evaluators(document, context.name)
    cases = enumerate(document["cases"], 1)
    return Rows((_row(number, object_at(it), shared, context) for number, it in cases), "case")


def _row(
    number: int, case: JsonObject, shared: list[tuple[str, JsonObject]], context: ReadContext
) -> CaseRow:
    where = f"{context.name}, case {number},"
    row = CaseRow(number, case.get("inputs"), case.get("expected_output"), tags=tags_of(case))
    assertions, calls = [], []
    for name, arguments in [*shared, *_evaluators(case, where)]:
        if name == "ToolCorrectness":
            calls += [expected_call(it, where) for it in _listed(arguments.get("expected_tools"))]
        elif name == "ArgumentCorrectness":
            call = {**arguments, "arguments": arguments.get("expected_arguments")}
            calls.append(expected_call(call, where))
        else:
            given = _assertions(name, arguments, row.expected, where)
            assertions += [read_assertion(each, where) for each in given]
    detailed = {call["name"] for call in calls if "arguments" in call}
    calls = [call for call in calls if "arguments" in call or call["name"] not in detailed]
    context.took("expected", *["expected_output"] * (row.expected is not None))
    context.took("expected", *["evaluators"] * bool(assertions or calls))
    return with_assertions(replace(row, expected_tools=calls or None), assertions)


def _evaluators(holder: JsonObject, where: str) -> list[tuple[str, JsonObject]]:
    """Return names and arguments. Each is written as `Name`, `Name: value` or `Name: {…}`."""
    found = []
    for spec in _listed(holder.get("evaluators")):
        if not isinstance(spec, str) and len(object_at(spec)) != 1:
            raise InvalidInput(f"{where} has an evaluator that is not like `Name: arguments`.")
        name, given = (spec, {}) if isinstance(spec, str) else next(iter(spec.items()))
        if name not in _FIRST_ARGUMENTS:
            advice = f"Remove it, or use one of: {', '.join(_FIRST_ARGUMENTS)}."
            raise unsupported(where, f"the evaluator `{shorten(name, 60)}`", advice)
        found.append((name, given if isinstance(given, dict) else {_FIRST_ARGUMENTS[name]: given}))
    return found


def _assertions(name: str, arguments: JsonObject, expected: Any, where: str) -> Iterator[Any]:
    value = arguments.get(_FIRST_ARGUMENTS[name])
    if name == "EqualsExpected":
        yield from [] if expected is None else [{"type": EQUALS, "value": expected}]
    elif name == "Equals":
        yield {"type": EQUALS, "value": value}
    elif name == "LLMJudge":
        yield {"type": RUBRIC, "value": value}
    elif name == "Contains" and isinstance(value, dict):
        fields = {key: {"const": item} for key, item in value.items()}
        schema = {"type": "object", "required": list(value), "properties": fields}
        yield {"type": "is-json", "value": schema}
    elif name == "Contains":
        kind = "contains" if arguments.get("case_sensitive", True) else "icontains"
        yield {"type": kind, "value": value}
    elif as_text(value) in _JSON_TYPES:
        yield {"type": "is-json", "value": {"type": _JSON_TYPES[as_text(value)]}}
    elif value != "str":
        what = f"the evaluator `IsInstance` with the class `{shorten(as_text(value), 60)}`"
        raise unsupported(where, what, "An agent's output reaches Ratchet as JSON. Remove it.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
