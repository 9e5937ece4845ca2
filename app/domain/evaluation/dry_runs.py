"""Finds out whether write tools can be held back, mostly by dry runs, and asks where not."""

import re
from collections.abc import Callable, Collection, Sequence

from app.config import ALL_OTHER_TOOLS, AgentConfig, Holding
from app.conversations import ModelRequest, is_same_tool
from app.core.errors import Conflict
from app.domain.datasets import Case
from app.domain.execution import DryRun, Ending, Environment, Rollout, cut_off
from app.domain.projects import ProjectSource
from app.domain.regressions import FrozenCheck
from app.domain.tasks import Question, TaskRun
from app.integrations.runners import transcribe
from app.scanner import is_test
from app.syntax import language_of

DRY_RUNS = 3
_CHOICES = {"yes": "Go on, though they may really run", "no": "End this task"}
# A function of this name is defined or called.
_AS_CODE = r"\b{name}(\(|\s*[:=]\s*(async\b|lambda\b|function\b|\(|\w*[tT]ool\())"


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
    if cases and config.held_tools and not config.is_prompt_only:
        run = task.step("dry run", lambda _: telling_dry_run(dry_run, cases), DryRun)
        if run.is_unseen:
            _require_consent(task, config, "In a dry run, Ratchet saw no request to a model")


def confirm_check(task: TaskRun, environment: Environment, check: FrozenCheck, line: str) -> None:
    """Ask before running a check that could run a write tool without the gateway."""
    if environment.config.held_tools:
        run = task.step(f"dry run of {check.id}", lambda _: _run(environment, check, line), DryRun)
        if run.is_unseen:
            fact = (
                f"The check that Ratchet's model wrote ({check.title}) calls a write tool itself, "
                "or "
                "opens a connection that does not pass Ratchet's gateway"
            )
            _require_consent(task, environment.config, fact)


class ReportedWrites:
    """Notices a held tool that the agent's own code has run, beside a model that is seen."""

    def __init__(self, task: TaskRun, environment: Environment) -> None:
        self._task, self._source, self._config = task, environment.source, environment.config
        self._noticed: set[str] = set()

    def confirm(self, rollout: Rollout) -> None:
        """Ask before such a tool runs again. Where the project has no code for it, only say so."""
        # An agent without requests has been through the question after its dry run.
        if not (rollout.requests and rollout.reported_calls):
            return
        ran = [call.name for call in rollout.tool_calls if call.step is None]
        for name in self._config.held_tools:
            if name not in self._noticed and any(is_same_tool(each, name) for each in ran):
                fact = f"The agent reported a call of {name} that did not pass Ratchet's gateway"
                if tools_with_code(self._source, [name]):
                    _require_consent(self._task, self._config, f"{fact}, and so has really run")
                else:
                    self._task.announce(f"reported {name}", f"{fact}, and so was not held back.")
                self._noticed.add(name)


def tools_with_code(source: ProjectSource, names: Collection[str]) -> set[str]:
    """Return the tools for which the project's code defines or calls a function of their name."""
    found: set[str] = set()
    for path in source.paths:
        if language_of(path) and not is_test(path):
            text = (source.read(path) or b"").decode(errors="replace")
            found |= {it for it in names if re.search(_AS_CODE.format(name=re.escape(it)), text)}
    return found


def _run(environment: Environment, check: FrozenCheck, line: str) -> DryRun:
    config, requests = environment.config, list[ModelRequest]()
    # A check for a bug in a tool has to call that tool. Without a network, few can do harm.
    guarded = config.held_tools if config.holding is Holding.DECLARED else []
    with (
        environment.worktree(environment.source.base.revision, check.files) as folder,
        environment.connect(environment.command(line, folder)) as route,
        cut_off(route.command, guarded, bool(config.model)) as (command, port),
    ):
        route.intercept = requests.append
        transcribe(command, environment.processes, config.timeout)
    offered = [tool.name for tool in requests[0].tools] if requests else None
    return DryRun(offered, port.was_reached or route.has_refused, Ending.EXITED)


def _require_consent(task: TaskRun, config: AgentConfig, fact: str) -> None:
    names = ", ".join("others" if it == ALL_OTHER_TOOLS else it for it in config.held_tools)
    text = f"{fact}. So it may be unable to hold back the agent's write tools: {names}. Go on?"
    if task.ask(Question("unheld write tools", text, _CHOICES)) == "no":
        raise Conflict(f"{fact}. The task was ended, so that no write tool runs.")
