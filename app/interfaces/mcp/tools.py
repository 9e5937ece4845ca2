"""Describes each operation as a tool."""

import inspect
from collections.abc import Iterable
from functools import cache

from marshmallow import Schema
from mcp.types import Tool, ToolAnnotations

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import one_line
from app.interfaces.json_schemas import json_schema
from app.operations.catalogue import ids_schema, operations_by_name, operations_by_topic
from app.operations.operation import Operation
from schemas.mcp import (
    PAGE_SIZE,
    FilePartSchema,
    OffsetSchema,
    OnceSchema,
    UploadSchema,
    WaitSchema,
)

LEFT_OUT = {
    "list_compared_cases": "It lists holdout cases, of which a model gets only counts.",
    "create_sign_in_link": "The link would open the holdout.",
}
_LOOP_NAMES = {
    "get_loop_stats": "loop_status",
    "start_cycle": "loop_trigger",
    "list_proposals": "loop_proposals",
    "approve_proposal": "loop_approve",
    "reject_proposal": "loop_reject",
    "list_health": "loop_health",
    "list_cycles": "loop_cycles",
}
# Both loops, in the 40 tools that the strictest clients take.
_CORE = (
    "list_projects", "add_project", "detect_agents", "list_agents", "edit_agent", "add_dataset",
    "assess_project", "list_recommendations", "list_issues", "get_issue", "list_traces",
    "get_trace", "go", "fix", "list_tasks", "get_task", "answer_task", "cancel_task",
    "list_attempts", "list_improvements", "get_improvement", "get_patch", "select_improvement",
    "record_deployment", "add_monitor", "list_monitors", "define_measurement", "analyze_now",
    "list_observations", "list_lessons", "get_proposal", "add_dataset_from_traces",
    "create_branch", *_LOOP_NAMES.values(),
)  # fmt: skip
# A write that starts otherwise counts as destructive, which makes a client ask first.
_ONLY_ADDS = (
    "add_", "create_", "import_", "define_", "start_", "record_deployment", "select_", "test_",
    "preview_", "detect_", "assess_", "pull_", "analyze_", "go", "fix", "evaluate", "answer_",
    "accept_answers", "acknowledge_", "pause_", "resume_", "enable_", "include_", "reopen_",
    "restore_",
)  # fmt: skip
_LONG_WORK = (
    "It returns a task at once, which goes on without this connection. Follow it with get_task "
    "and `wait_seconds`."
)


@cache
def operations_by_tool() -> dict[str, Operation]:
    """Return the operations that are tools, by the tool's name."""
    named = operations_by_name().items()
    return {_LOOP_NAMES.get(name, name): each for name, each in named if name not in LEFT_OUT}


def chosen_tools(wanted: str) -> dict[str, Operation]:
    """Return the tools that a comma-separated list of sets, topics and tools names.

    An empty list gives the core tools.
    """
    tools = operations_by_tool()
    sets: dict[str, Iterable[str]] = {"all": tools, "core": _CORE, "loop": _LOOP_NAMES.values()}
    for topic, operations in operations_by_topic().items():
        sets[topic] = [name for name, each in tools.items() if each in operations]
    names: set[str] = set()
    for word in wanted.replace(",", " ").split() or ["core"]:
        if word not in sets and word not in tools:
            raise InvalidInput(f"`tools` takes names of tools, and of: {', '.join(sets)}.")
        names.update(sets.get(word, [word]))
    return {name: each for name, each in tools.items() if name in names}


def extras_of(operation: Operation) -> type[Schema]:
    """Return the schema of what a tool takes beside its operation's arguments."""
    if operation.name == "get_task":
        return WaitSchema
    if operation.reply is None:
        return OffsetSchema
    return OnceSchema if operation.status == 202 else Schema


@cache
def tool_of(name: str) -> Tool:
    """Return the description of a tool."""
    operation = operations_by_tool()[name]
    paragraphs = (inspect.getdoc(operation.function) or "").split("\n\n")
    if operation.status == 202:
        paragraphs.append(_LONG_WORK)
    return Tool(
        name=name,
        description=one_line(" ".join(paragraphs)),
        input_schema=_input_schema(operation),
        output_schema=json_schema(operation.reply or FilePartSchema),
        annotations=ToolAnnotations(
            read_only_hint=not operation.writes,
            destructive_hint=operation.writes and not operation.name.startswith(_ONLY_ADDS),
        ),
    )


def _input_schema(operation: Operation) -> Json:
    schemas = (ids_schema(operation), operation.request or Schema, extras_of(operation))
    parts = [json_schema(schema) for schema in schemas]
    properties = {name: each for part in parts for name, each in part["properties"].items()}
    if "file" in properties:
        about = properties["file"].get("description", "")
        properties["file"] = {**json_schema(UploadSchema), "description": about}
    if "cursor" in properties:
        properties["limit"] = {**properties["limit"], "default": PAGE_SIZE}
    return {
        "type": "object",
        "properties": properties,
        "required": [name for part in parts for name in part.get("required", ())],
        "additionalProperties": False,
    }
