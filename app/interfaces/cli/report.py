"""Shows how a task ended. For Go: the attempts, the diff, the scores and the verdict."""

import shlex
from pathlib import Path

from rich.table import Table

from app.core.errors import RatchetError
from app.core.settings import settings
from app.core.text import counted
from app.integrations.checkouts import find_checkout
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.issue_report import show_assessment
from app.interfaces.cli.terminal import out, plain, print_json

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_DIFF_LINES = 60


def conclude(client: Client, task: Json, as_json: bool) -> None:
    """Shows a task that has stopped. Raises unless it succeeded."""
    if as_json:
        print_json(task)
    if task["state"] != "succeeded":
        raise RatchetError(_why_stopped(task))
    if task["kind"] == "optimize" and not as_json:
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
    result = task["result"]
    _show_attempts(client.all(f"/api/tasks/{task['id']}/attempts"))
    improvement = result["improvement_id"] and client.get(
        f"/api/improvements/{result['improvement_id']}"
    )
    if improvement:
        _show_diff(improvement)
        _show_scores(result["holdout"])
    verified = result["outcome"] == "verified"
    verdict = (
        plain("Verified. ", "bold green") if verified else plain("Not verified. ", "bold yellow")
    )
    out.print("\n", verdict, plain(result["reason"]), sep="", soft_wrap=not out.is_terminal)
    for note in result["notes"]:
        out.print(plain(f"Note: {note}"), soft_wrap=not out.is_terminal)
    out.print(spend(task["spent"]), style="dim")
    if verified:
        _deliver(client, improvement)


def _show_attempts(attempts: list[Json]) -> None:
    if not attempts:
        return
    table = _table("Attempt", "Change", "Validation", "Outcome")
    for attempt in attempts:
        score, status = attempt["validation_score"], attempt["status"]
        table.add_row(
            str(attempt["number"]),
            plain(attempt["summary"]),
            "" if score is None else f"{score:.0%} of {attempt['validation_cases']}",
            plain("Finalist" if status == "finalist" else attempt["reason"].splitlines()[0]),
        )
    out.print("", table, soft_wrap=False)


def _show_diff(improvement: Json) -> None:
    out.print(plain(f"\nThe change: {improvement['summary']}", "bold"))
    lines = improvement["patch"].replace("\r\n", "\n").removesuffix("\n").split("\n")
    # On a screen a long diff would push the attempts out of sight.
    shown = lines[:_DIFF_LINES] if out.is_terminal and improvement["verified"] else lines
    for line in shown:
        out.print(plain(line, _DIFF_STYLES.get(line[:1], "")))
    if len(shown) < len(lines):
        out.print(
            f"… and {counted(len(lines) - len(shown), 'more line')} in the patch", style="dim"
        )


def _show_scores(holdout: Json) -> None:
    if holdout["gain"] is None:
        return
    table = _table(f"Holdout, {holdout['cases']} cases", "Score", "95% interval")
    for side in ("baseline", "candidate"):
        score = holdout[f"{side}_interval"]
        table.add_row(
            side.title(), f"{score['estimate']:.1%}", f"{score['low']:.1%} to {score['high']:.1%}"
        )
    gain = {name: f"{100 * value:+.1f}" for name, value in holdout["gain"].items()}
    changed = f"Gain (won {holdout['won']}, lost {holdout['lost']})"
    table.add_row(changed, f"{gain['estimate']} points", f"{gain['low']} to {gain['high']}")
    out.print("", table, soft_wrap=False)


def spend(spent: Json) -> str:
    cost = "" if spent["cost_usd"] is None else f", ${spent['cost_usd']:.4g} as the agent reported"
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
    apply = "git apply" if not folder.is_dir() or find_checkout(folder) else "patch -p1 --binary -i"
    out.print("\nYour files are unchanged. To take the change:")
    out.print(
        plain(f"  cd {shlex.quote(str(folder))} && {apply} {shlex.quote(str(patch))}", "bold")
    )


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False, header_style="bold")
