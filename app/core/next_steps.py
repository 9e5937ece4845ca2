"""The next steps that messages offer, and how each interface takes them.

A message states its cause in words that fit every interface, and marks the words that say what to
do with a code: `[Choose a model](next:choose_model)`. The mark is plain text, so it survives being
joined with other messages and being stored. Each interface replaces it when it shows the message.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, unique
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

# The second ending is that of a mark which was cut when its message was shortened.
_MARK = re.compile(r"\[([^\[\]]+)\]\(next:(\w*)(?:\?([^\s()…]*))?[)…]")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# The fields of replies that hold Ratchet's messages.
_MESSAGE_FIELDS = {
    "advice", "basis", "caveat", "detail", "error", "failure", "message", "next_step", "note",
    "notes", "obstacle", "problem", "problems", "reason", "reasons", "stopped", "summary",
    "partial_reason", "warnings",
}  # fmt: skip
# `text` is a message in a question, an alert and a lesson. Elsewhere it is a user's own.
_BESIDE_A_MESSAGE_TEXT = {"choices", "title"}
_USERS_FIELDS = {"arguments", "attributes", "expected", "input", "metadata", "output", "resource"}
# What the command line sends, so that the service words its messages for a terminal.
COMMAND_LINE_AGENT = "ratchet-cli"


class Interface(StrEnum):
    """An interface whose messages are plain text."""

    COMMAND_LINE = "command_line"
    REST = "rest"
    MCP = "mcp"


@dataclass(frozen=True)
class Ways:
    """How each interface takes one next step. A name in braces is a value of the offer."""

    # The web admin links to the first of these whose values are known. The last needs none.
    pages: tuple[str, ...]
    command: str
    # The operation's route and tool, unless the step is taken on the service's machine.
    route: str | None = None
    tool: str | None = None


def _of_agent(tab: str = "") -> tuple[str, ...]:
    return f"/agents/{{agent_id}}{tab}", "/projects/{project_id}", "/projects"


def _of_project(tab: str) -> tuple[str, ...]:
    return f"/projects/{{project_id}}{tab}", "/projects"


def _of_model(variable: str) -> Ways:
    # No variable changes a model that was stored in the web admin.
    command = f"set {variable}, or see Settings in the web admin"
    return Ways(("/settings/model",), command, "POST /api/model", "set_model")


_MONITOR = ("/monitors/{monitor_id}", "/agents/{agent_id}/production", "/monitors")
_CONNECTION = ("/settings/connections/{connection_id}", *_of_project("/sources"))
_CHANNEL = ("/settings/notifications/{channel_id}", "/settings/notifications")
_IMPROVEMENT = ("/improvements/{improvement_id}", *_of_agent("/improvements"))


@unique
class NextStep(Enum):
    """Something that a person can do about a message. Its name in lower case is its code."""

    CHOOSE_MODEL = _of_model("RATCHET_MODEL")
    SET_MODEL_KEY = _of_model("RATCHET_MODEL_KEY")
    SET_MODEL_URL = _of_model("RATCHET_MODEL_URL")
    SET_MODEL_PRICE = _of_model("RATCHET_MODEL_PRICES")
    SET_VARIABLE = Ways(("/help#service",), "set {variable}")
    RESTART = Ways(("/help#service",), "`ratchet down`, then `ratchet up`")
    READ_LOGS = Ways(("/help#logs",), "`ratchet logs`")
    READ_DATABASE_LOG = Ways(("/help#logs",), "`ratchet logs postgres`")

    ADD_PROJECT = Ways(
        ("/projects",), "`ratchet agents detect`", "POST /api/projects", "add_project"
    )
    EDIT_AGENT = Ways(
        _of_agent(), "`ratchet agents edit`", "POST /api/agents/{agent_id}/edit", "edit_agent"
    )
    SET_SELECTOR = Ways(
        _of_agent("/traces"),
        "`ratchet agents edit AGENT --service NAME`",
        "POST /api/agents/{agent_id}/edit",
        "edit_agent",
    )
    INCLUDE_AGENT = Ways(
        _of_agent(),
        "`ratchet agents include`",
        "POST /api/agents/{agent_id}/include",
        "include_agent",
    )
    LIST_AGENT_PROMPTS = Ways(
        _of_agent(), "`ratchet scan`", "GET /api/agents/{agent_id}/slots", "list_slots"
    )
    GRANT_SECRET = Ways(
        _of_project("/secrets"), "`--env NAME`", "`env` in POST /api/agents/{agent_id}/go", "go"
    )

    SET_GO_OPTION = Ways(_of_agent(), "`--{option}`", "POST /api/agents/{agent_id}/go", "go")
    EVALUATE = Ways(
        _of_agent(),
        "`ratchet eval --freeze-from main`",
        "POST /api/agents/{agent_id}/evaluate",
        "evaluate",
    )
    RESUME_TASK = Ways(
        ("/tasks/{task_id}", "/tasks"),
        "`ratchet tasks resume {task_id}`",
        "POST /api/tasks/{task_id}/resume",
        "resume_task",
    )
    LIST_TASKS = Ways(("/tasks?state=failed",), "`ratchet tasks`", "GET /api/tasks", "list_tasks")
    UPLOAD_CASES = Ways(
        _of_project("/datasets"),
        "`ratchet datasets import`",
        "POST /api/projects/{project_id}/datasets",
        "add_dataset",
    )
    CHOOSE_INPUT_COLUMNS = Ways(
        _of_project("/datasets"),
        "`--input-column`",
        "`input_column` in POST /api/projects/{project_id}/datasets",
        "add_dataset",
    )
    MAKE_CASES_FROM_TRACES = Ways(
        _of_project("/datasets"),
        "`ratchet datasets from-traces`",
        "POST /api/agents/{agent_id}/datasets/from-traces",
        "add_dataset_from_traces",
    )
    EDIT_RUBRIC = Ways(
        _of_agent("/rubric"),
        "`ratchet rubric edit`",
        "POST /api/agents/{agent_id}/rubrics",
        "edit_rubric",
    )
    REVIEW_IMPROVEMENT = Ways(
        _IMPROVEMENT,
        "`ratchet improvements review`",
        "POST /api/improvements/{improvement_id}/review",
        "start_blind_review",
    )
    SELECT_IMPROVEMENT = Ways(
        _IMPROVEMENT,
        "`ratchet improvements select {improvement_id}`",
        "POST /api/improvements/{improvement_id}/select",
        "select_improvement",
    )
    GET_PATCH = Ways(
        _IMPROVEMENT,
        "`ratchet improvements patch {improvement_id}`",
        "GET /api/improvements/{improvement_id}/patch",
        "get_patch",
    )
    RETIRE_CHECK = Ways(
        _of_agent("/improvements"),
        "`ratchet checks retire`",
        "POST /api/checks/{check_id}/retire",
        "retire_check",
    )

    SEND_TRACES = Ways(_of_project("/sources"), "`ratchet status` shows how", "POST /v1/traces")
    IMPORT_LARGE_FILE = Ways(("/help#commands",), "`ratchet traces import`")
    SET_IMPORT_OPTION = Ways(
        _of_project("/sources"),
        "`--{option}`",
        "POST /api/projects/{project_id}/traces/import",
        "import_traces",
    )
    CHANGE_CREDENTIALS = Ways(
        _CONNECTION,
        "`ratchet connections change {name} --credentials`",
        "POST /api/connections/{connection_id}",
        "change_connection",
    )
    PULL_TRACES = Ways(
        _CONNECTION,
        "`ratchet connections pull --since`",
        "POST /api/connections/{connection_id}/pull",
        "pull_traces",
    )
    RAISE_STORAGE_BUDGET = Ways(
        ("/projects/{project_id}/storage", "/settings/storage"),
        "`ratchet traces budget {size} --project {project_id}`",
        "POST /api/projects/{project_id}/evidence",
        "set_evidence_budget",
    )
    DELETE_TRACES = Ways(
        ("/projects/{project_id}/storage", "/settings/storage"),
        "`ratchet traces delete`",
        "POST /api/projects/{project_id}/evidence/delete",
        "delete_evidence",
    )
    ACCEPT_REVIEW_RULE = Ways(
        ("/issues/{issue_id}", *_of_agent("/issues")),
        "`ratchet issues rule`",
        "POST /api/issues/{issue_id}/rule",
        "accept_review_rule",
    )

    RECORD_DEPLOYMENT = Ways(
        _of_agent("/production"),
        "`ratchet deployments record`",
        "POST /api/agents/{agent_id}/deployments",
        "record_deployment",
    )
    ENTER_DEPLOYMENT_TIME = Ways(
        _of_agent("/production"),
        "`ratchet deployments time {deployment_id} TIME`",
        "POST /api/deployments/{deployment_id}/time",
        "enter_deployment_time",
    )
    LIST_MONITORS = Ways(("/monitors",), "`ratchet monitors`", "GET /api/monitors", "list_monitors")
    ADD_MONITOR = Ways(
        _of_agent("/production"),
        "`ratchet monitors add`",
        "POST /api/agents/{agent_id}/monitors",
        "add_monitor",
    )
    CHANGE_MONITOR = Ways(
        _MONITOR,
        "`ratchet monitors change {monitor_id} --{option}`",
        "POST /api/monitors/{monitor_id}",
        "change_monitor",
    )
    ENABLE_MONITOR = Ways(
        _MONITOR,
        "`ratchet monitors enable {monitor_id}`",
        "POST /api/monitors/{monitor_id}/enable",
        "enable_monitor",
    )
    PAUSE_MONITOR = Ways(
        _MONITOR,
        "`ratchet monitors pause {monitor_id}`",
        "POST /api/monitors/{monitor_id}/pause",
        "pause_monitor",
    )
    CHANGE_MEASUREMENT = Ways(
        ("/measurements/{measurement_id}", *_MONITOR),
        "`ratchet monitors measure --{option}`",
        "POST /api/monitors/{monitor_id}/measurements",
        "define_measurement",
    )
    LIST_JUDGED_TRACES = Ways(
        _MONITOR,
        "`ratchet monitors judged`",
        "GET /api/monitors/{monitor_id}/judged-traces",
        "list_judged_traces",
    )

    LIST_CHANNELS = Ways(
        _CHANNEL, "`ratchet notifications list`", "GET /api/notification-channels", "list_channels"
    )
    TEST_CHANNEL = Ways(
        _CHANNEL,
        "`ratchet notifications test {channel_id}`",
        "POST /api/notification-channels/{channel_id}/test",
        "test_channel",
    )
    RESEND_ALERTS = Ways(
        _CHANNEL,
        "`ratchet notifications resend {channel_id}`",
        "POST /api/notification-channels/{channel_id}/resend",
        "resend_alerts",
    )

    LIST_PROMPTS = Ways(("/prompts",), "`ratchet prompts list`", "GET /api/prompts", "list_prompts")
    ADD_PROMPT = Ways(
        ("/prompts/{agent}", "/prompts"),
        "`ratchet prompts push {agent} FILE`",
        "POST /api/prompts/{agent}",
        "add_prompt",
    )
    READ_PROPOSAL = Ways(
        ("/proposals/{proposal_id}", "/proposals"),
        "`ratchet proposals show {proposal_id}`",
        "GET /api/proposals/{proposal_id}",
        "get_proposal",
    )

    def link(self, words: str, **values: object) -> str:
        """Return the words of a message, marked as the offer of this step.

        `values` fill the names in braces. `field` is the request's field to change. It also names
        the command's option, unless `option` does.
        """
        query = f"?{urlencode(values)}" if values else ""
        return f"[{words}](next:{self.name.lower()}{query})"


@dataclass(frozen=True)
class Offer:
    """A next step as one message offers it."""

    step: NextStep
    text: str
    values: Mapping[str, str]

    @property
    def code(self) -> str:
        """The name by which a program knows the step."""
        return self.step.name.lower()

    @property
    def page(self) -> str:
        """The path of the web admin's page on which the step is taken."""
        pages = self.step.value.pages
        page = next(it for it in pages if self.values.keys() >= set(_PLACEHOLDER.findall(it)))
        return page.format_map({name: quote(it, safe="") for name, it in self.values.items()})

    @property
    def route(self) -> str | None:
        """The method and path that take the step. An id that is not known stays in braces."""
        route = self.step.value.route
        return route and _PLACEHOLDER.sub(lambda it: self.values.get(it[1], it[0]), route)

    @property
    def tool(self) -> str | None:
        """The MCP tool that takes the step."""
        return self.step.value.tool

    @property
    def command(self) -> str:
        """The command or setting that takes the step. An unknown id is written as MONITOR."""

        def value_of(name: re.Match[str]) -> str:
            if name[1] == "option":
                field = self.values.get("field", "").rpartition(".")[2]
                return self.values.get("option") or field.replace("_", "-")
            return shlex.quote(self.values.get(name[1], name[1].removesuffix("_id").upper()))

        return _PLACEHOLDER.sub(value_of, self.step.value.command)

    def way_in(self, interface: Interface) -> str:
        """Return how to take the step in an interface."""
        field = f"`{self.values['field']}` in " if "field" in self.values else ""
        if interface is Interface.MCP and self.tool:
            return f"{field}the tool {self.tool}"
        if interface is not Interface.COMMAND_LINE and self.route:
            return f"{field}{self.route}"
        return self.command


def message_parts(message: str, ids: Mapping[str, Any] | None = None) -> Iterator[str | Offer]:
    """Yield a message's plain passages and its offers. `ids` are those that the reader is at."""
    known, start = {name: str(value) for name, value in (ids or {}).items() if value}, 0
    for mark in _MARK.finditer(message):
        yield message[start : mark.start()]
        words, code, query = mark.groups()
        if mark[0].endswith(")") and (step := NextStep.__members__.get(code.upper())):
            yield Offer(step, words, known | dict(parse_qsl(query or "")))
        else:
            yield words
        start = mark.end()
    yield message[start:]


def offers_in(message: str, ids: Mapping[str, Any] | None = None) -> list[Offer]:
    """Return the next steps that a message offers."""
    return [part for part in message_parts(message, ids) if isinstance(part, Offer)]


def without_marks(message: str) -> str:
    """Return a message's words alone."""
    return _MARK.sub(r"\1", message)


def worded(message: str, interface: Interface, ids: Mapping[str, Any] | None = None) -> str:
    """Return a message that says, after each offer, how to take it in this interface."""
    return "".join(
        part if isinstance(part, str) else f"{part.text} ({part.way_in(interface)})"
        for part in message_parts(message, ids)
    )


def with_messages(reply: Any, rewrite: Callable[[str], str], is_message: bool = False) -> Any:
    """Return a reply in which each message that has a mark is rewritten. Users' data is kept."""
    if isinstance(reply, str):
        return rewrite(reply) if is_message and "](next:" in reply else reply
    if isinstance(reply, list):
        return [with_messages(item, rewrite, is_message) for item in reply]
    if not isinstance(reply, dict):
        return reply
    has_text = not _BESIDE_A_MESSAGE_TEXT.isdisjoint(reply)
    return {
        name: value
        if name in _USERS_FIELDS
        else with_messages(value, rewrite, name in _MESSAGE_FIELDS or (name == "text" and has_text))
        for name, value in reply.items()
    }


def worded_reply(reply: Any, interface: Interface, ids: Mapping[str, Any] | None = None) -> Any:
    """Return a reply whose messages are worded for an interface."""
    return with_messages(reply, lambda message: worded(message, interface, ids))
