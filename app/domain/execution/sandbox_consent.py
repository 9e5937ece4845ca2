"""What a task tells and asks its owner where the system allows no sandbox."""

from app.domain.tasks import Question, TaskRun
from app.integrations.sandbox import chosen_sandbox

_CHOICES = {"yes": "Edit the code, and run it without a sandbox", "no": "Leave the code as it is"}


def announce_missing_sandbox(task: TaskRun) -> list[str]:
    """Say so at once if there is no sandbox. Returns the same as notes for the task's result."""
    if not chosen_sandbox().is_missing:
        return []
    note = f"{_warning()} Ratchet edits no code until you accept that, as RATCHET_SANDBOX=off does."
    task.announce("no sandbox", note)
    return [note]


def may_edit_code(task: TaskRun) -> bool:
    """Return whether code that a model wrote may run. Without a sandbox, a person decides."""
    if not chosen_sandbox().is_missing:
        return True
    text = f"{_warning()} An edit could then win by reading the labels. Edit the code anyway?"
    return task.ask(Question("no sandbox", text, _CHOICES)) == "yes"


def _warning() -> str:
    return (
        f"There is no sandbox: {'; '.join(chosen_sandbox().refusals)}. Evaluated code can read the "
        "holdout and Ratchet's keys."
    )
