"""The steps of Fix that cost nothing: gather the agent, the bug, and what guards a repair."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import CONFIG_FILE, AgentConfig
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.agents import Agent, scan_source, store_agents
from app.domain.changes import AgentCode, Editor, Gates, open_editor
from app.domain.datasets import Case, Dataset, Split, cases_of, customer_words, version_notes
from app.domain.drafting import with_held_tools, with_later_writes
from app.domain.evaluation import Evaluator, current_evaluator, open_environment, open_evaluation
from app.domain.execution import announce_missing_sandbox, may_edit_code
from app.domain.memory import recall_lessons
from app.domain.projects import ProjectSource
from app.domain.regressions import FrozenCheck, checks_of
from app.domain.repairs import (
    MOST_REPAIRS,
    Bug,
    Guardrails,
    NotFixed,
    QualityGuard,
    RepairContext,
    brain_for,
    read_bug,
    require_repairable,
)
from app.domain.secrets import NO_CUSTOMER_WORDS, Masker, known_secrets
from app.domain.tasks import FixInput, TaskRun, open_brain
from app.integrations.models import Models
from app.slots import Slot, split_address
from workers.workflows.detect import open_source

_EVIDENCE, _LEAST_EVIDENCE = 30_000, 2500
_MOST_QUALITY_CASES = 200
_MOST_CASES_READ = 2000
_CALLS_FOR_THE_CHECK = 25
# What Go may have drafted for an agent whose ratchet.toml does not say.
_DRAFTED_KEYS = ("setup", "env", "copy", "model", "cases", "score_command", "scorer_files")


@dataclass(frozen=True)
class _Binding:
    """What a person or another task could change while a Fix runs, as it was at the start."""

    config: AgentConfig
    owned_paths: list[str]
    evaluator_id: UUID | None
    checks: list[FrozenCheck]


@dataclass(frozen=True)
class PreparedFix:
    """Everything that a Fix needs to write and judge a repair."""

    context: RepairContext
    editor: Editor
    gates: Gates
    guardrails: Guardrails

    def start(self) -> None:
        """Check the sandbox, the brain and the environment, before the brain is paid."""
        self.context.notes += announce_missing_sandbox(self.context.task)
        if not may_edit_code(self.context.task):
            raise NotFixed("There is no sandbox, and you chose to leave the code as it is.")
        self.context.task.report("Loading the model and the agent's environment")
        try:
            self.context.brain.check()
            self.context.environment.prepare()
        finally:
            self.context.task.budget.require_time()


@contextmanager
def prepared_fix(task: TaskRun[FixInput], setup: str | None) -> Iterator[PreparedFix]:
    """Open the agent's code, environment and evaluator, and read the bug."""
    task.report("Reading the bug and the code")
    source = open_source(task, task.input.project_id)
    bound = task.step("bind", lambda session: _bind(task, session, source), _Binding)
    config = replace(bound.config, setup=setup) if setup else bound.config
    with transaction() as session:
        agent = Agent.get(session, task.input.agent_id)
        secrets = known_secrets(session, source.project_id)
        evaluator = Evaluator.get(session, bound.evaluator_id) if bound.evaluator_id else None
        train, validation = (
            cases_of(session, evaluator.dataset_id, split, _MOST_CASES_READ) if evaluator else []
            for split in (Split.TRAIN, Split.VALIDATION)
        )
        dataset = Dataset.get(session, evaluator.dataset_id) if evaluator else None
        dataset_notes = version_notes(session, dataset) if dataset else []
    brain_name, access = brain_for(task.input.brain, agent)
    models = Models(task.processes, access, source.folder)
    with ExitStack() as stack:
        environment = stack.enter_context(open_environment(task, source, agent.id, config, models))
        code = AgentCode(environment, bound.owned_paths)
        if not code.editable:
            raise InvalidInput(
                f"{agent.name} owns {', '.join(code.owned_paths)}, where there is no committed "
                f"file that Fix may change. Correct its owned paths, or `owns` in {CONFIG_FILE}."
            )
        mask = Masker([*secrets, *environment.secrets])
        brain = open_brain(task, models, brain_name, mask)
        room = brain.profile.room(_EVIDENCE, _LEAST_EVIDENCE)
        bug = task.step("bug", lambda db: read_bug(db, task.input, mask, room), Bug)
        lessons = recall_lessons(task, source.project_id, agent.id, bug.title)
        with transaction() as session:
            words = customer_words(session, source.project_id, trace_ids=bug.trace_ids)
        protected = NO_CUSTOMER_WORDS if agent.may_quote_customers else words
        context = RepairContext(
            task,
            agent.id,
            bug,
            code,
            brain,
            lessons,
            mask,
            [*source.base.notes, *dataset_notes],
            words,
        )
        if setup:
            context.notes.append(
                f"The project lacked dependencies: {environment.dependencies.description}."
            )
        quality_guard = None
        if evaluator:
            evaluator.config = with_later_writes(evaluator.config, source, agent.id)
            evaluation = stack.enter_context(open_evaluation(task, source, evaluator, models))
            if evaluation.has_scorer:
                cases = _affordable(
                    task, [*validation, *train], evaluation.calls_per_case, bound.checks
                )
                quality_guard = QualityGuard(evaluation, cases, task.input.quality_margin)
            else:
                context.notes.append("The evaluator has no scorer, so quality was not measured.")
        context.notes += (
            quality_guard.evaluation.environment if quality_guard else environment
        ).notes
        yield PreparedFix(
            context,
            open_editor(task, brain, mask),
            Gates(_slots(code, config), train, validation, protected),
            Guardrails(context, bound.checks, quality_guard),
        )


def _bind(task: TaskRun[FixInput], session: Session, source: ProjectSource) -> _Binding:
    store_agents(session, source, scan_source(source).agents)
    agent = Agent.get(session, task.input.agent_id)
    require_repairable(session, agent)
    evaluator = current_evaluator(session, agent.id)
    stated, measured = asdict(agent.declared), asdict(evaluator.config) if evaluator else {}
    drafted = {
        key: measured[key] for key in _DRAFTED_KEYS if measured.get(key) and not stated.get(key)
    }
    drafted["env"] = agent.unrevoked([*drafted.get("env", agent.declared.env), *agent.granted])
    prompts = [each.slot for each in agent.system_slots if not each.role.is_description]
    config = with_held_tools(replace(agent.declared, **drafted, prompts=prompts), source, agent)
    evaluator_id = evaluator.id if evaluator else None
    return _Binding(config, agent.system_paths, evaluator_id, checks_of(session, agent.id))


def _affordable(
    task: TaskRun[FixInput], cases: list[Case], calls_per_case: int, earlier: list[FrozenCheck]
) -> list[Case]:
    """Return as many cases as the limit pays for, on the baseline and on every repair."""
    checking = _CALLS_FOR_THE_CHECK + (1 + MOST_REPAIRS) * sum(check.runs for check in earlier)
    spare = max((task.budget.limits.max_calls or 0) - checking, 0)
    return cases[: min(spare // ((1 + MOST_REPAIRS) * calls_per_case), _MOST_QUALITY_CASES)]


def _slots(code: AgentCode, config: AgentConfig) -> dict[str, Slot]:
    slots = {}
    for address in config.prompts:
        # A prompt file that cannot be read may be the very bug.
        with suppress(InvalidInput):
            if (content := code.read(split_address(address)[0])) is not None:
                slots[address] = Slot(address, content)
    return slots
