"""The assertions that a case may carry, under promptfoo's names. Any other is refused."""

import csv
from typing import Any

import regex
import yaml

from app.core.errors import InvalidInput
from app.core.text import as_text, shorten
from app.integrations.case_files.rows import Assertion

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


class UnsupportedCases(InvalidInput):
    """A case file has something that cannot be skipped without changing what its cases mean."""


def unsupported(where: str, what: str, advice: str = "") -> UnsupportedCases:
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
