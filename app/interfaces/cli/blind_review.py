"""ratchet improvements review: a person's blind review, in the terminal."""

import click
from rich.table import Table

from app.core.text import as_text
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import find_improvement
from app.interfaces.cli.terminal import out, plain, print_out
from app.interfaces.presentation import verdict

_SIDES = {"a": "left", "t": "tie", "b": "right"}
_QUESTION = "Better: a, b, t for a tie, u to undo, or q to stop"


@click.command()
@click.argument("improvement")
def review(improvement: str) -> None:
    """Compare holdout pairs blind, so that a judge's gain is corrected by your choices.

    Each choice is stored at once. You can stop at any time, and go on later.
    """
    client = Client.connect()
    path = f"/api/improvements/{find_improvement(client, improvement)}/review"
    state = client.post(path)
    while pair := client.get(f"{path}/next")["pair"]:
        print_out(state["review"]["summary"], "dim")
        _show_pair(pair, state["review"]["pairs"])
        key = click.prompt(
            _QUESTION, type=click.Choice([*_SIDES, "u", "q"], False), show_choices=False
        )
        if key == "q":
            break
        if key in _SIDES:
            choice = {"number": pair["number"], "better": _SIDES[key]}
            state = client.post(f"{path}/choices", choice)
        elif pair["number"] > 1:
            state = client.post(f"{path}/undo", {"number": pair["number"] - 1})
    print_out(f"{verdict(state['verified'])}. {state['review']['summary']}", "bold")
    if state["verified"]:
        print_out(f"To take the change: ratchet improvements select {improvement}")


def _show_pair(pair: Json, count: int) -> None:
    print_out(f"Pair {pair['number']} of {count}", "bold")
    print_out(f"Input: {as_text(pair['input'])}")
    if pair["expected"] is not None:
        print_out(f"Expected: {as_text(pair['expected'])}")
    table = Table(expand=True)
    for name in "AB":
        table.add_column(name, ratio=1, overflow="fold")
    table.add_row(*(plain("\n".join(map(_line, pair[side]))) for side in ("left", "right")))
    out.print(table, soft_wrap=False)


def _line(message: Json) -> str:
    text = message["text"]
    if message["role"] == "tool":
        label = "Failed tool call" if message["is_error"] else "Tool call"
        call = f"{label}: {message['tool']}({as_text(message['arguments'])})"
        return call if text is None else f"{call} -> {text}"
    speaker = "User" if message["role"] == "user" else "Agent"
    return "The agent gave no answer." if text is None else f"{speaker}: {text}"
