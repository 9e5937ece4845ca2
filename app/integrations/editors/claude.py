"""Claude Code, with tools that read and write files and none that runs a command."""

from typing import Any

from app.integrations.editors.program import EditorReport, Invocation, Launch, Program, number_in

_ARGUMENTS = (
    "--print", "--output-format", "json", "--no-session-persistence",
    "--permission-mode", "acceptEdits", "--tools", "Read,Edit,Write,Glob,Grep",
    # No hooks, servers or settings from the project, and no file outside the worktree.
    "--restricted", "--strict-mcp-config",
)  # fmt: skip
_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)
_TOKENS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


def _launch(invocation: Invocation) -> Launch:
    arguments = list(_ARGUMENTS)
    if invocation.model:
        arguments += ["--model", invocation.model]
    if invocation.max_cost_usd is not None:
        arguments += ["--max-budget-usd", f"{invocation.max_cost_usd:.4f}"]
    return Launch(arguments, {**invocation.variables, **dict.fromkeys(_QUIET, "1")})


def _read_report(events: list[dict[str, Any]], model: str | None) -> EditorReport | None:
    result = next((event for event in reversed(events) if event.get("type") == "result"), None)
    if result is None:
        return None
    counts = [
        count for name in _TOKENS if (count := number_in(result.get("usage"), name)) is not None
    ]
    message = str(result.get("result") or "")
    return EditorReport(
        message,
        (message or str(result.get("subtype"))) if result.get("is_error") else None,
        int(sum(counts)) if counts else None,
        number_in(result, "total_cost_usd"),
    )


CLAUDE = Program(
    name="claude",
    package="@anthropic-ai/claude-code",
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    url_variable="ANTHROPIC_BASE_URL",
    login_paths=(".claude", ".claude.json"),
    launch=_launch,
    read_report=_read_report,
    keeps_a_cost_limit=True,
)
