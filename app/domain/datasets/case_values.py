"""Checks the values that a person gives a case, and converts them to and from typed text."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.conversations import Role, read_message
from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.core.text import as_text, storable
from app.domain.datasets.corrections import with_answer
from app.domain.datasets.models import NewCase
from app.domain.datasets.recorded_requests import with_user_turns
from app.integrations.case_files import DETAILS, EQUALS, CaseRow, with_details

_ONE_A_LINE = ("turns", "also_accepted", "tags")
_PLAIN = ("user", "group")
_OF_ANY_TYPE = ("input", "expected")


def with_values(case: NewCase, values: Json) -> NewCase:
    """Return a case with some fields set, and those that follow from them. Raises InvalidInput."""
    given: Json = {name: None if _is_blank(it) else storable(it) for name, it in values.items()}
    given = {name: it for name, it in given.items() if it != getattr(case, name)}
    if "expected" not in given and "assertions" in given:
        listed = given["assertions"] if isinstance(given["assertions"], list) else []
        spelt = [
            it.get("value") for it in listed if isinstance(it, dict) and it.get("type") == EQUALS
        ]
        if spelt and spelt[0] != case.expected:
            given["expected"] = spelt[0]
    edited = with_answer(case, given["expected"]) if "expected" in given else case
    edited = _with_conversation(case, replace(edited, **given), given)
    # The reader of case files checks the rest, and brings it into its one form.
    cells = {name: getattr(edited, name) for name in DETAILS}
    row = with_details(CaseRow(0, edited.input, edited.expected), cells, "The case")
    if row.input is None:
        raise InvalidInput("A case needs an input, turns, or the goal of a simulated user.")
    checked = {name: getattr(row, name) for name in (*_OF_ANY_TYPE, *DETAILS)}
    unchanged = {name for name in DETAILS if name not in given and name != "also_accepted"}
    edited = replace(edited, **{name: it for name, it in checked.items() if name not in unchanged})
    if edited.input != case.input and case.recorded_requests:
        requests = with_user_turns(case.recorded_requests, _said(case), _said(edited))
        edited = replace(edited, recorded_requests=requests)
    return edited


def _with_conversation(case: NewCase, edited: NewCase, given: Json) -> NewCase:
    """Keep the input, the turns and the simulated user's goal in step with each other."""
    if "input" in given:
        if case.user == case.input and "user" not in given and isinstance(edited.input, str):
            return replace(edited, user=edited.input)
        if case.turns and "turns" not in given and edited.input is not None:
            is_list = isinstance(edited.input, list)
            said = _user_messages(edited.input) or (edited.input if is_list else [edited.input])
            return replace(edited, turns=said)
        return edited
    if given.keys().isdisjoint(("turns", "user")):
        return edited
    if case.input in (case.user, case.turns, *(case.turns or ())[:1]):
        # The reader makes it again of the turns or the goal.
        return replace(edited, input=None) if edited.turns or edited.user else edited
    if isinstance(turns := given.get("turns"), list) and (old := _user_messages(case.input)):
        if len(old) != len(turns):
            # The recorded replies no longer fit between them.
            return replace(edited, input=None)
        pairs = zip(old, turns, strict=True)
        return replace(
            edited, input=[_reworded(it, pairs) if _is_user(it) else it for it in case.input]
        )
    return edited


def _reworded(message: Json, pairs: Iterator[tuple[Any, Any]]) -> Json:
    old, new = next(pairs)
    return message if old == new else {"role": "user", "content": new}


def _is_user(message: Any) -> bool:
    return (
        isinstance(message, dict) and "role" in message and read_message(message).role is Role.USER
    )


def _user_messages(value: Any) -> list[Any]:
    messages = value if isinstance(value, list) else []
    return [it.get("content") or read_message(it).text for it in messages if _is_user(it)]


def _said(case: NewCase) -> list[Any]:
    return case.turns or _user_messages(case.input) or [case.input]


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def as_typed(name: str, value: Any) -> str:
    """Return a field's value as the text that a person edits."""
    if value is None or isinstance(value, str):
        return value or ""
    if name in _ONE_A_LINE and all(map(_fits_a_line, value)):
        return "\n".join(value)
    line = as_text(value)
    return line if len(line) <= 80 else json.dumps(value, ensure_ascii=False, indent=2)


def _fits_a_line(value: Any) -> bool:
    return isinstance(value, str) and [value.strip()] == value.splitlines() and value[0] != "["


def is_as_shown(name: str, text: str, value: Any) -> bool:
    """Return whether a text is a value's own, but for what a browser does to white space."""
    return text.strip().splitlines() == as_typed(name, value).strip().splitlines()


def from_typed(name: str, text: str, like: Any) -> Any:
    """Return the value of a typed text. An input or an answer is JSON where `like` is."""
    text = text.replace("\r\n", "\n").strip()
    if not text:
        return None
    if name in _PLAIN or (name in _OF_ANY_TYPE and (like is None or isinstance(like, str))):
        return text
    try:
        check_depth(value := json.loads(text))
        # It refuses NaN, which the parser takes and Postgres does not.
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        if name in _OF_ANY_TYPE:
            raise InvalidInput(f"Must be JSON, as it was: {error}.") from None
        if text.startswith(("[{", "[\n", '["', "{")) and name not in _ONE_A_LINE[1:]:
            raise InvalidInput(f"This is not valid JSON: {error}.") from None
        value = text
    if name in _ONE_A_LINE and not isinstance(value, list):
        return [line.strip() for line in text.splitlines() if line.strip()]
    return value
