"""ratchet tasks rollouts and rollout: what an agent did on a task's cases."""

from collections.abc import Sequence
from uuid import UUID

import click

from app.core.text import as_text, one_line, shorten
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import new_table, out, plain, print_json, print_list, print_out
from app.interfaces.presentation import percent, spaced

_CELL, _RESULT = 50, 300


@click.command()
@click.argument("task_id", type=click.UUID)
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
    if as_json or not runs:
        print_list(runs, print_json, "The task has no such runs.", as_json)
    else:
        _show_table(runs)


@click.command()
@click.argument("rollout_id", type=click.UUID)
@json_option
def rollout(rollout_id: UUID, as_json: bool) -> None:
    """Show one run of the agent, turn by turn, with its tool calls and its grade."""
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


def _show_table(runs: Sequence[Json]) -> None:
    table = new_table("Input", "Turns", "Tool calls", "Result", "Rollout")
    table.columns[-1].no_wrap = True
    for run in runs:
        texts = as_text(run["input"]), ", ".join(call["name"] for call in run["tool_calls"])
        said, called = (plain(shorten(one_line(text), _CELL)) for text in texts)
        table.add_row(said, str(len(run["turns"]) or 1), called, _outcome(run), run["id"])
    out.print(table, soft_wrap=False)


def _call_line(call: Json) -> str:
    result = "" if call["result"] is None else f" -> {shorten(one_line(call['result']), _RESULT)}"
    marks = [*["failed"] * call["is_error"], *["held back"] * bool(call.get("held"))]
    return f"{call['name']}({as_text(call['arguments'])}){result}" + "".join(
        f" ({it})" for it in marks
    )


def _outcome(run: Json) -> str:
    if run["ending"] == "answered" and run["score"] is not None:
        return f"Score {percent(run['score'], 0)}"
    return "Unscored" if run["ending"] == "retryable" else spaced(run["ending"]).capitalize()
