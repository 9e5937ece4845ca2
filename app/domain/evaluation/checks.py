"""The project's own checks, which `checks` in ratchet.toml names."""

from app.core.text import mask
from app.domain.execution import Environment
from app.domain.tasks import TaskRun
from app.integrations.runners import failure_of


def failed_check(task: TaskRun, environment: Environment, revision: str) -> str | None:
    """Without case files too: a check's output is shown, and it helps to choose finalists."""
    if not environment.config.checks:
        return None
    with environment.worktree(revision) as folder:
        for check in environment.config.checks:
            with environment.metered(environment.command(check, folder)) as command:
                failure = failure_of(command, task.processes)
            if failure:
                task.budget.require_time()
                return f"`{check}` {mask(failure, environment.secrets)}"
    return None
