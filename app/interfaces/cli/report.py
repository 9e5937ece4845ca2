"""Shows how a task ended. For Go: the attempts, the diff, the scores and the verdict."""

import shlex
from pathlib import Path

from app.core.errors import RatchetError
from app.core.settings import settings
from app.core.text import counted
from app.integrations.git import find_checkout
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.drafts import show_draft
from app.interfaces.cli.fix_report import show_repair
from app.interfaces.cli.go_tables import show_attempts, show_cases, show_holdout, show_trade_off
from app.interfaces.cli.issue_report import show_assessment
from app.interfaces.cli.terminal import dollars, out, plain, print_diff, print_json

_DIFF_LINES = 60


def conclude(client: Client, task: Json, as_json: bool) -> None:
    """Shows a task that has stopped. Raises unless it succeeded."""
    if as_json:
        print_json(task)
    if task["state"] != "succeeded":
        raise RatchetError(_why_stopped(task))
    if task["kind"] in ("optimize", "fix") and not as_json:
        _show_report(client, task)
    if task["kind"] == "assess" and not as_json:
        show_assessment(client, task)


def _why_stopped(task: Json) -> str:
    if question := task["question"]:
        choices = [f"  {choice}  {meaning}" for choice, meaning in question["choices"].items()]
        return "\n".join(
            [question["text"], *choices, f"Run: ratchet tasks answer {task['id']} ANSWER"]
        )
    next_step = f"\nRun: ratchet tasks resume {task['id']}" if "resume" in task["actions"] else ""
    return str(task["error"] or f"The task is {task['state']}.") + next_step


def _show_report(client: Client, task: Json) -> None:
    result, is_repair = task["result"], task["kind"] == "fix"
    if is_repair:
        show_repair(client, task)
    else:
        show_attempts(client.all(f"/api/tasks/{task['id']}/attempts"), result["goal"])
    improvement = result["improvement_id"] and client.get(
        f"/api/improvements/{result['improvement_id']}"
    )
    if improvement:
        _show_diff(improvement)
    if improvement and not is_repair:
        show_holdout(result["holdout"])
        show_trade_off(result["trade_off"], result["goal"])
        show_cases(client, improvement)
    if not is_repair:
        show_draft(task)
    verified = result["outcome"] == "verified"
    verdict = (
        plain("Verified. ", "bold green") if verified else plain("Not verified. ", "bold yellow")
    )
    out.print("\n", verdict, plain(result["reason"]), sep="", soft_wrap=not out.is_terminal)
    for note in result["notes"] + ([] if is_repair else _caveats(result)):
        out.print(plain(f"Note: {note}"), soft_wrap=not out.is_terminal)
    out.print(spend(task["spent"]), style="dim")
    if verified:
        _deliver(client, improvement)


def _caveats(result: Json) -> list[str]:
    """Those that no note states already."""
    noted, caveats = " ".join(result["notes"]), []
    if result["application_was_run"] is False and "application" not in noted:
        caveats.append("Your application was not run: Ratchet sent its prompt to the model itself.")
    if result["model_labelled"] and "model-labelled" not in noted:
        caveats.append(
            f"The cases are model-labelled ({result['model_labelled']:,} of them), so a score "
            "means agreement with that model."
        )
    return caveats


def _show_diff(improvement: Json) -> None:
    out.print(plain(f"\nThe change: {improvement['summary']}", "bold"))
    lines = improvement["patch"].replace("\r\n", "\n").removesuffix("\n").split("\n")
    # On a screen a long diff would push the attempts out of sight.
    shown = lines[:_DIFF_LINES] if out.is_terminal and improvement["verified"] else lines
    print_diff(shown)
    if len(shown) < len(lines):
        out.print(
            f"… and {counted(len(lines) - len(shown), 'more line')} in the patch", style="dim"
        )


def spend(spent: Json) -> str:
    cost = "" if spent["cost_usd"] is None else f", {dollars(spent['cost_usd'])} in known costs"
    unpriced = sum(each["unpriced_calls"] for each in (spent["by_kind"] or {}).values())
    if unpriced and spent["tokens"]:
        cost += f". The cost of {counted(unpriced, 'call')} is unknown"
    calls = (
        f"{counted(spent['calls'], 'agent call')}, {counted(spent['brain_calls'], 'brain call')}"
    )
    return f"Spent: {calls}, {spent['seconds']:.0f} s{cost}."


def _deliver(client: Client, improvement: Json) -> None:
    patch = settings().home / "patches" / f"{improvement['id']}.patch"
    patch.parent.mkdir(parents=True, exist_ok=True)
    patch.write_bytes(client.download(f"/api/improvements/{improvement['id']}/patch"))
    agent = client.get(f"/api/agents/{improvement['agent_id']}")
    folder = Path(client.get(f"/api/projects/{agent['project_id']}")["path"])
    # Inside a repository that does not track the folder, `git apply` would silently do nothing.
    is_tracked = not folder.is_dir() or find_checkout(folder)
    apply = "git apply" if is_tracked else "git --git-dir=/dev/null apply"
    out.print("\nYour files are unchanged. To take the change:")
    out.print(
        plain(f"  cd {shlex.quote(str(folder))} && {apply} {shlex.quote(str(patch))}", "bold")
    )
