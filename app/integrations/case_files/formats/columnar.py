"""Records with one case each, whose fields are found by name.

Besides plain tables and JSON, these are OpenAI's evals and fine-tuning files, ADK's older test
files, and the dataset exports of LangSmith, Langfuse and Braintrust.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.conversations import object_at
from app.core.errors import InvalidInput
from app.core.text import as_text
from app.integrations.case_files.columns import (
    ANSWER_LISTS,
    EXPORTED,
    LAST_REPLY,
    STORED_AS,
    AmbiguousColumns,
    CaseColumns,
    Platform,
    header_tests,
    plain_name,
    recognise,
)
from app.integrations.case_files.details import from_json_cell, tags_of, with_answers, with_details
from app.integrations.case_files.formats.chats import (
    chat_row,
    ends_in_a_reply,
    read_chat,
    with_reply,
)
from app.integrations.case_files.rows import CaseRecords, CaseRow, ReadContext, Rows, TableRow
from app.integrations.case_files.writers import from_cell

_LANGSMITH_PREFIX = re.compile(r"inputs?[._]")
# Beside a chat with a reply, such a column may only describe the chat.
_TAGS = ("category", "class", "intent", "queue", "label")
_LONGEST_LITERAL = 20_000


def read_columnar(records: CaseRecords, context: ReadContext) -> Rows:
    """Return a case for each record."""
    return Rows(_rows(records, context), records.counted_in)


def _rows(records: CaseRecords, context: ReadContext) -> Iterator[CaseRow]:
    known: dict[tuple[str, ...], CaseColumns] = {}
    has_both, has_input, _ = header_tests(context.choice)
    fits = has_input
    for number, record in records.items:
        where = f"{context.name}, {records.counted_in} {number},"
        is_table = isinstance(record, TableRow)
        names, cells = (record.names, record.cells) if is_table else _fields(record, where)
        if not names:
            continue
        if names not in known:
            if known and not fits(names):
                yield CaseRow(number, None)
                continue
            known[names] = _recognised(names, context.name if is_table else where, context)
            fits = has_both if known[names].expected is not None else fits
        columns = known[names]
        if not cells:
            continue
        values = [*cells, *[None] * (len(names) - len(cells))]
        if columns.platform and is_table:
            values = list(map(from_json_cell, values))
        if columns.platform is Platform.LANGFUSE and _is_archived(names, values):
            context.remark(f"Ratchet left out the archived items of {context.name}.")
            continue
        yield _interpreted(_picked(number, values, columns, where), columns, where, context)


def _fields(record: Any, where: str) -> tuple[tuple[str, ...], list[Any]]:
    if not isinstance(record, dict):
        raise InvalidInput(f'{where} should be an object, like {{"input": …, "expected": …}}.')
    # OpenAI's Evals API wraps each case, beside the `sample` that a model gave.
    if record.keys() <= {"item", "sample"}:
        record = object_at(record, "item") or record
    return tuple(record), list(record.values())


def _recognised(names: Sequence[str], where: str, context: ReadContext) -> CaseColumns:
    columns = recognise(names, where, context.choice)
    context.remark(*columns.remarks(context.name))
    for role, taken in columns.taken().items():
        context.took(role, *taken)
    if "expected_tool_use" in names:
        context.remark(
            f"Ratchet runs each query of {context.name} by itself, where ADK runs them as one "
            "conversation. For a conversation, use an eval set."
        )
    return columns


def _is_archived(names: Sequence[str], values: Sequence[Any]) -> bool:
    return "status" in names and as_text(values[names.index("status")]).upper() == "ARCHIVED"


def _picked(line: int, values: Sequence[Any], columns: CaseColumns, where: str) -> CaseRow:
    names = columns.names
    marks = as_text(values[names.index(STORED_AS)]).split() if columns.is_export else []

    def cell(index: int | None) -> Any:
        value = None if index is None else values[index]
        if index is None or not isinstance(value, str):
            return value
        return from_cell(names[index], value, marks) if value.strip() else None

    inputs = [cell(index) for index in columns.inputs] or [None]
    if inputs[1:] and any(value is not None for value in inputs):
        inputs = [{_key(index, columns): values[index] for index in columns.inputs}]
    group = cell(columns.group)
    further = [name for name in EXPORTED if name in names] if columns.is_export else []
    row = CaseRow(
        line,
        inputs[0],
        cell(columns.expected),
        None if group is None else as_text(group),
        {name: cell(names.index(name)) for name in further},
    )
    if plain_name(columns.expected_name) in ANSWER_LISTS:
        answers = _answers_in(row.expected)
        row = with_answers(row, answers) if isinstance(answers, list) else row
    details = {name: cell(index) for name, index in columns.details.items()}
    row = with_details(row, details, where) if details else row
    if "metadata" in names and not row.tags:
        row = replace(row, tags=tags_of({"metadata": cell(names.index("metadata"))}))
    return row


def _answers_in(cell: Any) -> Any:
    """Return a cell's list of accepted answers, if it holds one."""
    answers = from_json_cell(cell)
    # pandas writes a list as Python prints it.
    if isinstance(answers, str) and answers.startswith(("['", '["', "[{'", "{'")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # Python would join the items of NumPy's ['a' 'b'] into one text.
            listed = re.sub(r"""(?<=[^\s,\[]['"])\s+(?=['"])""", ", ", answers[:_LONGEST_LITERAL])
            answers = json.loads(json.dumps(ast.literal_eval(listed), allow_nan=False))
    # SQuAD writes {"text": […], "answer_start": […]}, or a list with such an object for each.
    if isinstance(answers, list):
        return [it.get("text") if "answer_start" in object_at(it) else it for it in answers]
    return answers.get("text", answers) if isinstance(answers, dict) else answers


def _key(index: int, columns: CaseColumns) -> str:
    name = columns.names[index]
    return _LANGSMITH_PREFIX.sub("", name, 1) if columns.platform is Platform.LANGSMITH else name


def _interpreted(row: CaseRow, columns: CaseColumns, where: str, context: ReadContext) -> CaseRow:
    """Open the wrappers and recorded chats of the formats that have them."""
    is_openai = plain_name(columns.expected_name) in ("ideal", "preferred output")
    # Under Ratchet's own name, a message is the answer itself.
    reply = row.input if columns.expected is None and not row.has_label else row.expected
    has_reply = columns.expected_name != "expected" and ends_in_a_reply(reply)
    if not (columns.platform or columns.holds_chats or is_openai or has_reply):
        return row
    if columns.platform is Platform.LANGSMITH:
        row = _unwrapped(row, where)
    row = with_reply(row, where)
    value = from_json_cell(row.input)
    # Other fields beside the messages would be lost.
    is_bare = not isinstance(value, dict) or "messages" not in value or is_openai or len(value) == 1
    if not is_bare or not (chat := read_chat(value, where)):
        if columns.holds_chats and isinstance(value, list) and any(map(object_at, value)):
            raise InvalidInput(f"{where} has a message without a known `role`, or no `content`.")
        return row
    name, chosen = columns.expected_name, context.choice.expected
    if not chosen and plain_name(name) in _TAGS and ends_in_a_reply(value):
        problem = f"{where} has `{name}`, and a chat that ends in a reply."
        raise AmbiguousColumns("expected", [name, LAST_REPLY], problem)
    asked = chat_row(row, chat)
    if chosen and chosen != LAST_REPLY and row.expected is None:
        return replace(asked, expected=None, expected_tools=None)
    if row.expected is None and asked.has_label:
        context.took("expected", LAST_REPLY)
    return asked


def _unwrapped(row: CaseRow, where: str) -> CaseRow:
    """LangSmith keeps inputs and outputs as objects, also where there is one value."""
    if isinstance(row.input, dict) and len(row.input) == 1:
        row = replace(row, input=next(iter(row.input.values())))
    if isinstance(row.expected, dict) and len(row.expected) == 1:
        (answer,) = row.expected.values()
        # An agent that was written for LangSmith answers with the object.
        wrapped = None if answer is None or read_chat(answer, where) else [row.expected]
        row = replace(row, expected=answer, also_accepted=wrapped)
    return replace(row, expected=None) if row.expected in ({}, "") else row
