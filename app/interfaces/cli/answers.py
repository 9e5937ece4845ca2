"""Puts a task's question to the person, and gives the task an answer."""

import sys

import click

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import err, plain
from app.interfaces.cli.variables import hand_over
from schemas.questions import VARIABLES_QUESTION

yes_option = click.option(
    "--yes",
    "accept_plan",
    is_flag=True,
    help="Accept the plan for a drafted runner. It answers no other question.",
)


def is_attended() -> bool:
    return sys.stdin.isatty() and err.is_terminal


def ask_person(text: str, choices: dict[str, str]) -> str | None:
    """None when the person would rather not answer now."""
    err.print(plain(f"\n{text}", "bold"))
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in numbered.items():
        err.print(plain(f"  {number}. {choice}  {choices[choice]}".rstrip()))
    while True:
        try:
            typed: str = click.prompt("Answer", err=True).strip()
        except click.Abort:
            err.print()
            return None
        if typed and (not choices or typed in choices):
            return typed
        if typed in numbered:
            return numbered[typed]
        err.print("Type one of these, or its number." if choices else "Type an answer.")


def give_answer(client: Client, task: Json, text: str) -> Json:
    kind, _, rest = (task["question"] or {}).get("key", "").partition(" ")
    if kind == VARIABLES_QUESTION and "=" not in text:
        hand_over(client, rest.partition(" ")[0], text.replace(",", " ").split())
    return client.post(f"/api/tasks/{task['id']}/answer", {"answer": text})
