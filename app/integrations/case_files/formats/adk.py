"""The eval sets of Google's Agent Development Kit, in its current and its older form."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.conversations import object_at, objects
from app.core.errors import InvalidInput
from app.integrations.case_files.details import (
    RUBRIC,
    expected_call,
    read_assertion,
    tags_of,
    unsupported,
)
from app.integrations.case_files.formats.chats import chat_row, read_chat
from app.integrations.case_files.rows import (
    Assertion,
    CaseRecords,
    CaseRow,
    JsonObject,
    ReadContext,
    Rows,
)


def is_eval_set(document: Any) -> bool:
    """Return whether a document is an eval set."""
    return isinstance(_field(document, "eval_cases"), list)


def is_older_eval_case(record: Any) -> bool:
    """Return whether a record is a case of an eval set in the older form."""
    turns = objects(object_at(record).get("data"))
    return bool(turns) and "query" in turns[0] and "name" in record


def read_eval_set(document: JsonObject, context: ReadContext) -> Rows:
    """Return the cases of an eval set."""
    context.took("input", "user_content")
    context.took("expected", "final_response")
    cases = enumerate(_field(document, "eval_cases"), 1)
    return Rows((_row(number, case, "case", context) for number, case in cases), "case")


def read_older_eval_set(records: CaseRecords, context: ReadContext) -> Rows:
    """Return the cases of an eval set in the older form."""
    context.took("input", "query")
    context.took("expected", "reference")
    rows = (
        _row(number, _upgraded(object_at(case)), records.counted_in, context)
        for number, case in records.items
    )
    return Rows(rows, records.counted_in)


def _upgraded(case: JsonObject) -> JsonObject:
    conversation = [
        {
            "user_content": {"parts": [{"text": turn.get("query")}]},
            "final_response": {"parts": [{"text": turn.get("reference")}]},
            "intermediate_data": {"tool_uses": turn.get("expected_tool_use")},
        }
        for turn in objects(case.get("data"))
    ]
    return {
        "conversation": conversation,
        "session_input": case.get("initial_session"),
        "tags": tags_of(case),
    }


def _row(number: int, case: Any, counted_in: str, context: ReadContext) -> CaseRow:
    where = f"{context.name}, {counted_in} {number},"
    if _field(case, "final_session_state"):
        raise unsupported(where, "a `final_session_state`", "Remove it.")
    if _field(_field(case, "session_input"), "state"):
        context.remark(f"{context.name} sets a session's state, which the agent is not given.")
    turns = objects(_field(case, "conversation"))
    rubrics = [each for holder in [case, *turns[-1:]] for each in _rubrics(holder, where)]
    row = CaseRow(number, None, assertions=rubrics or None, tags=tags_of(case))
    if scenario := _field(case, "conversation_scenario"):
        start, plan = _field(scenario, "starting_prompt"), _field(scenario, "conversation_plan")
        goal = f"Your first message is: {start}\n{plan}"
        return replace(row, input=goal, user=goal)
    if not turns:
        raise InvalidInput(f"{where} has no `conversation`.")
    messages = [message for turn in turns for message in _messages(turn, where)]
    row = chat_row(row, read_chat(messages, where) or [])
    if turns[1:] and not row.turns:
        script = [each["content"] for each in row.input or [] if each["role"] == "user"]
        return replace(row, input=script or None, turns=script, is_recorded=False)
    return row


def _messages(turn: JsonObject, where: str) -> Iterator[JsonObject]:
    """Return a turn as Gemini's messages: the question, tool calls, their results, the reply."""
    yield {"role": "user", "parts": _field(_field(turn, "user_content"), "parts") or []}
    steps = _field(turn, "intermediate_data")
    calls = [expected_call(each, where) for each in objects(_field(steps, "tool_uses"))]
    parts = [{"function_call": {"name": it["name"], "args": it.get("arguments")}} for it in calls]
    parts += [{"function_response": each} for each in objects(_field(steps, "tool_responses"))]
    parts += [
        part
        for event in objects(_field(steps, "invocation_events"))
        for part in objects(object_at(event, "content").get("parts"))
        if _field(part, "function_call") or _field(part, "function_response")
    ]
    reply = objects(_field(_field(turn, "final_response"), "parts"))
    # A result's role is a tool's, whatever stands here.
    yield from ({"role": "model", "parts": [part]} for part in parts)
    if any(part.get("text") for part in reply):
        yield {"role": "model", "parts": reply}


def _rubrics(holder: Any, where: str) -> Iterator[Assertion]:
    for rubric in objects(_field(holder, "rubrics")):
        if "TOOL" in str(rubric.get("type")).upper():
            raise unsupported(where, f"a rubric of the type `{rubric['type']}`", "Remove it.")
        text = _field(_field(rubric, "rubric_content"), "text_property")
        yield read_assertion({"type": RUBRIC, "value": text}, where)


def _field(holder: Any, name: str) -> Any:
    """Return a field by its snake_case name. ADK also writes camelCase."""
    first, *others = name.split("_")
    fields = object_at(holder)
    return fields.get(name, fields.get(first + "".join(map(str.title, others))))
