"""The Codex CLI, in its own sandbox that may write only the worktree."""

import json
from typing import Any

from app.conversations import Usage
from app.core.model_names import ModelProvider
from app.integrations.brains import DEFAULT_URLS, cost_of
from app.integrations.editors.program import EditorReport, Invocation, Launch, Program, number_in

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_ARGUMENTS = (
    "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "workspace-write",
)  # fmt: skip
_CONFIG = """\
check_for_update_on_startup = false
approval_policy = "never"
web_search = "disabled"
model_provider = "ratchet"

[model_providers.ratchet]
name = "Ratchet"
base_url = {url}
env_key = "CODEX_API_KEY"
wire_api = "responses"

[shell_environment_policy]
inherit = "core"

[features]
plugins = false

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
exporter = "none"
metrics_exporter = "none"
trace_exporter = "none"
"""


def _launch(invocation: Invocation) -> Launch:
    arguments = [*_ARGUMENTS, *(["--model", invocation.model] if invocation.model else []), "-"]
    if not invocation.has_key:
        return Launch(arguments, {})
    variables = invocation.variables
    url = variables.get("OPENAI_BASE_URL") or DEFAULT_URLS[ModelProvider.OPENAI]
    config = _CONFIG.format(url=json.dumps(url))
    key = next(variables[name] for name in _KEYS if variables.get(name))
    return Launch(arguments, {"CODEX_API_KEY": key}, {".codex/config.toml": config})


def _read_report(events: list[dict[str, Any]], model: str | None) -> EditorReport | None:
    """Read its events. It reports no cost, so only a named model can be priced."""
    turns = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]
    if not turns:
        return None
    items = [event["item"] for event in events if isinstance(event.get("item"), dict)]
    said = [str(item.get("text")) for item in items if item.get("type") == "agent_message"]
    message, last, error = "".join(said[-1:]), turns[-1], None
    if last["type"] == "turn.failed":
        reason = last.get("error")
        error = str(reason.get("message") if isinstance(reason, dict) else reason)
    read, written = (number_in(last.get("usage"), f"{side}_tokens") for side in ("input", "output"))
    if read is None or written is None:
        return EditorReport(message, error)
    cached = int(number_in(last.get("usage"), "cached_input_tokens") or 0)
    cost = cost_of(model, Usage(int(read), int(written), cached)) if model else None
    return EditorReport(message, error, int(read + written), cost)


CODEX = Program(
    name="codex",
    package="@openai/codex",
    keys=_KEYS,
    url_variable="OPENAI_BASE_URL",
    login_paths=(".codex",),
    launch=_launch,
    read_report=_read_report,
)
