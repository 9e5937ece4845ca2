"""Waits for a task, shows its progress on standard error, and puts its questions to the person."""

import sys
import time

import click
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.shell import hand_over
from app.interfaces.cli.terminal import err, print_err
from schemas.questions import VARIABLES_QUESTION

_FIRST_POLL_SECONDS, _POLL_SECONDS = 0.05, 0.5
_ANNOUNCEMENT_SECONDS = 1
_WAITING = {"stage": "Waiting for a worker", "done": None, "total": None, "waiting_for": None}


def follow(client: Client, task: Json) -> Json:
    """Return the task once it has stopped. At a terminal, the person answers its questions."""
    announcements = _Announcements(client, task)
    while (task := _wait(client, task, announcements))["state"] == "needs_input" and is_attended():
        answer = ask_person(task["question"]["text"], task["question"]["choices"])
        if answer is None:
            break
        announcements.asked = task["question"]["text"]
        task = give_answer(client, task, answer)
    return task


def is_attended() -> bool:
    """Return whether a person is at the terminal."""
    return sys.stdin.isatty() and err.is_terminal


def ask_person(text: str, choices: dict[str, str]) -> str | None:
    """Ask a question, and return the answer, or None if the person declines."""
    print_err(f"\n{text}", "bold")
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in numbered.items():
        print_err(f"  {number}. {choice}  {choices[choice]}".rstrip())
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
        print_err("Type one of these, or its number." if choices else "Type an answer.")


def give_answer(client: Client, task: Json, text: str) -> Json:
    """Answer a task's question, and hand over the variables that the answer names."""
    kind, _, rest = (task["question"] or {}).get("key", "").partition(" ")
    if kind == VARIABLES_QUESTION and "=" not in text:
        hand_over(client, rest.partition(" ")[0], text.replace(",", " ").split())
    return client.post(f"/api/tasks/{task['id']}/answer", {"answer": text})


class _Announcements:
    """Prints each of a task's announcements once."""

    def __init__(self, client: Client, task: Json) -> None:
        self._client, self._path = client, f"/api/tasks/{task['id']}/events"
        # The last question that the person saw. What it already said is not repeated.
        self.asked = ""
        self._printed: set[str] = set()
        self._next_read = time.monotonic() + _ANNOUNCEMENT_SECONDS

    def print_new(self, has_stopped: bool) -> None:
        if not has_stopped and time.monotonic() < self._next_read:
            return
        self._next_read = time.monotonic() + _ANNOUNCEMENT_SECONDS
        for event in self._client.all(self._path):
            if event["is_announcement"] and event["id"] not in self._printed:
                self._printed.add(event["id"])
                if event["message"] not in self.asked:
                    print_err(event["message"])


def _wait(client: Client, task: Json, announcements: _Announcements) -> Json:
    """Poll the task until it stops. Ctrl-C cancels it."""
    path = f"/api/tasks/{task['id']}"
    bars = _Bars()
    try:
        with bars.progress:
            pause = _FIRST_POLL_SECONDS
            while task["state"] in ("queued", "running"):
                time.sleep(pause)
                pause = min(1.5 * pause, _POLL_SECONDS)
                task = client.get(path)
                announcements.print_new(has_stopped=task["state"] not in ("queued", "running"))
                if progress := _WAITING if task["state"] == "queued" else task["progress"]:
                    bars.show(**progress)
    except KeyboardInterrupt:
        if client.get(path)["finished_at"] is None:
            client.post(f"{path}/cancel")
            print_err("The task was cancelled.")
        raise
    return task


class _Bars:
    """A bar for the current stage. Each earlier stage leaves one line, also in a log file."""

    def __init__(self) -> None:
        self.progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            console=err,
            transient=True,
            disable=not err.is_terminal,
        )
        self._stage: str | None = None
        self._bar: TaskID | None = None
        self._waited_for: set[str] = set()

    def show(
        self, stage: str, done: int | None, total: int | None, waiting_for: str | None
    ) -> None:
        if stage != self._stage or self._bar is None:
            if self._bar is not None:
                self.progress.remove_task(self._bar)
            line = self._stage if err.is_terminal else stage
            # On a screen the bar has shown the wait, which is no stage of the work.
            if line and not (err.is_terminal and line == _WAITING["stage"]):
                print_err(f"  {line}", "dim")
            self._stage, self._bar = stage, self.progress.add_task(stage, total=total, count="")
        self.progress.update(
            self._bar, completed=done, total=total, count=f"{done}/{total}" if total else ""
        )
        if waiting_for and waiting_for not in self._waited_for:
            self._waited_for.add(waiting_for)
            print_err(f"  No answer yet from {waiting_for}. Ratchet is still waiting.", "yellow")
