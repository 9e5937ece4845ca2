"""The next steps that messages offer, and how each interface takes them.

A message states its cause in words that fit every interface, and marks the words that say what to
do with a code: `[Choose a model](next:choose_model)`. The mark is plain text, so it survives being
joined with other messages and being stored. `offers.py` replaces it when the message is shown.
"""

from dataclasses import dataclass
from enum import Enum, unique
from urllib.parse import urlencode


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
