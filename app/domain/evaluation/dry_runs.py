"""Finds out by dry runs whether write tools can be held back, and asks a person where not."""

from collections.abc import Callable, Sequence

from app.config import ALL_OTHER_TOOLS, AgentConfig, Holding
from app.conversations import ModelRequest
from app.core.errors import Conflict
from app.domain.datasets import Case
from app.domain.execution import DryRun, Ending, Environment, cut_off
from app.domain.regressions import FrozenCheck
from app.domain.tasks import Question, TaskRun
from app.integrations.runners import transcribe

DRY_RUNS = 3
_CHOICES = {"yes": "Go on, though they may really run", "no": "End this task"}


def telling_dry_run(dry_run: Callable[[Case], DryRun], cases: Sequence[Case]) -> DryRun:
    """Return the first dry run that tells something. A case may need no model, or crash."""
    runs = []
    for case in cases[:DRY_RUNS]:
        runs.append(run := dry_run(case))
        if run.offered is not None or run.was_stopped:
            return run
        if run.ending not in (Ending.ANSWERED, Ending.ERROR):
            break
    return next((each for each in runs if each.ending is Ending.ANSWERED), runs[-1])


def confirm_agent(
    task: TaskRun, config: AgentConfig, dry_run: Callable[[Case], DryRun], cases: Sequence[Case]
) -> None:
    """Ask before running an agent whose model requests a dry run does not see."""
    if cases and _held_tools(config) and not config.is_prompt_only:
        run = task.step("dry run", lambda _: telling_dry_run(dry_run, cases), DryRun)
        if run.is_unseen:
            _require_consent(task, config, "In a dry run, Ratchet saw no request to a model")


def confirm_check(task: TaskRun, environment: Environment, check: FrozenCheck, line: str) -> None:
    """Ask before running a check that could run a write tool without the gateway."""
    if _held_tools(environment.config):
        run = task.step(f"dry run of {check.id}", lambda _: _run(environment, check, line), DryRun)
        if run.is_unseen:
            fact = (
                f"The check that the brain wrote ({check.title}) calls a write tool itself, or "
                "opens a connection that does not pass Ratchet's gateway"
            )
            _require_consent(task, environment.config, fact)


def _run(environment: Environment, check: FrozenCheck, line: str) -> DryRun:
    config, requests = environment.config, list[ModelRequest]()
    # A check for a bug in a tool has to call that tool. Without a network, few can do harm.
    guarded = _held_tools(config) if config.holding is Holding.DECLARED else []
    with (
        environment.worktree(environment.source.base.revision, check.files) as folder,
        environment.connect(environment.command(line, folder)) as route,
        cut_off(route.command, guarded, bool(config.model)) as (command, port),
    ):
        route.intercept = requests.append
        transcribe(command, environment.processes, config.timeout)
    offered = [tool.name for tool in requests[0].tools] if requests else None
    return DryRun(offered, port.was_reached, Ending.EXITED)


def _held_tools(config: AgentConfig) -> list[str]:
    names = [] if config.holding is Holding.NONE else config.write_tools
    return [name for name in names if name not in config.live_tools]


def _require_consent(task: TaskRun, config: AgentConfig, fact: str) -> None:
    names = ", ".join("others" if it == ALL_OTHER_TOOLS else it for it in _held_tools(config))
    text = f"{fact}. So it may be unable to hold back the agent's write tools: {names}. Go on?"
    if task.ask(Question("unheld write tools", text, _CHOICES)) == "no":
        raise Conflict(f"{fact}. The task was ended, so that no write tool runs.")
