"""ratchet tasks rollouts and rollout: what an agent did on a task's cases."""

from uuid import UUID

import click

from app.core.text import as_text, counted, one_line, shorten
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import TaskId
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import print_json, print_list, print_out
from app.interfaces.presentation import percent, spaced

_LINE, _RESULT = 100, 300


@click.command()
@click.argument("task_id", type=TaskId())
@click.option("--split", type=click.Choice(("train", "validation", "holdout")))
@click.option(
    "--limit",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=50,
    show_default=True,
    help="How many of the first runs.",
)
@json_option
def rollouts(task_id: UUID, split: str | None, limit: int, as_json: bool) -> None:
    """List a task's runs of the agent, with their turns, tool calls and scores."""
    # The holdout's are shown only to someone who asks for them.
    query = {"limit": limit, **({"split": split} if split else {})}
    page = Client.connect().get(f"/api/tasks/{task_id}/rollouts", **query)
    runs = [each for each in page["items"] if split or each["split"] != "holdout"]
    print_list(runs, _show_row, "The task has no such runs.", as_json)


@click.command()
@click.argument("rollout_id", type=click.UUID)
@json_option
def rollout(rollout_id: UUID, as_json: bool) -> None:
    """Show one run of the agent, turn by turn, with its tool calls and its score."""
    run = Client.connect().get(f"/api/rollouts/{rollout_id}")
    if as_json:
        print_json(run)
        return
    whole = {"user": run["input"], "reply": run["output"], "tool_calls": run["tool_calls"]}
    for turn in run["turns"] or [whole]:
        print_out(f"User:  {as_text(turn['user'])}", "bold")
        for call in turn["tool_calls"]:
            print_out(f"  {_call_line(call)}", "yellow" if call["is_error"] else "dim")
        if turn["reply"] is not None:
            print_out(f"Agent: {as_text(turn['reply'])}")
    why = f"The agent {run['error']}" if run["error"] else run["feedback"] or ""
    print_out(f"\n{_outcome(run)}. {why}")


def _show_row(run: Json) -> None:
    print_out(f"{run['id']}  {_outcome(run)}, {counted(len(run['turns']) or 1, 'turn')}", "bold")
    print_out(f"  {shorten(one_line(as_text(run['input'])), _LINE)}")
    if called := ", ".join(call["name"] for call in run["tool_calls"]):
        print_out(f"  Calls: {shorten(called, _LINE)}", "dim")


def _call_line(call: Json) -> str:
    result = "" if call["result"] is None else f" -> {shorten(one_line(call['result']), _RESULT)}"
    marks = [*["failed"] * call["is_error"], *["held back"] * bool(call.get("held"))]
    marks += ["simulated result"] * (call.get("held") == "simulated")
    return f"{call['name']}({as_text(call['arguments'])}){result}" + "".join(
        f" ({it})" for it in marks
    )


def _outcome(run: Json) -> str:
    if run["ending"] == "answered" and run["score"] is not None:
        return f"Score {percent(run['score'], 0)}"
    return "Unscored" if run["ending"] == "retryable" else spaced(run["ending"]).capitalize()
