"""Prepares the measurement: drafts what ratchet.toml leaves out, checks it all, and freezes it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import AgentConfig
from app.core.database import Json, transaction
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent, scan_source, store_agents
from app.domain.changes import open_slots
from app.domain.datasets import Case, Dataset, Split, cases_of, regroup
from app.domain.drafting import (
    AgentSnapshot,
    Assembly,
    Cases,
    EvaluatorDraft,
    NotWhatRuns,
    Part,
    PlanDeclined,
    RunnerChoice,
    choose_cases,
    choose_prompts,
    draft_record,
    given_scorer,
    how_to_keep,
    with_rubric_if_open,
    with_scorer,
)
from app.domain.evaluation import (
    PREFLIGHT_CALLS,
    Evaluation,
    Evaluator,
    freeze_evaluator,
    latest_evaluator,
    pin_scorer,
    require_enough_cases,
    scorer_needs_labels,
)
from app.domain.memory import freeze_memory
from app.domain.projects import BaseCommit, Project, ProjectSource, base_at
from app.domain.prompts import active_prompt
from app.domain.search import forget_attempts
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import (
    BudgetSpent,
    GoInput,
    MeteredBrain,
    Question,
    TaskRun,
    check_models,
    open_brain,
)
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from app.slots import Slot, full_text
from schemas.task_results import DraftedSetup

_MOST_TRAINING_CASES = 2000
_NO_BRAIN = (
    "Ratchet has no model, so it tried only examples and listed swaps. To have instructions and "
    "code rewritten too, choose one under Settings or in RATCHET_MODEL."
)


class Unprepared(Exception):
    """Nothing can be measured. For Go that is an answer, and no failure."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.dataset_id: UUID | None = None
        self.notes: list[str] = []


@dataclass
class Prepared:
    evaluator: Evaluator
    dataset: Dataset
    train: list[Case]
    slots: dict[str, Slot]
    evaluation: Evaluation
    brain: MeteredBrain | None
    notes: list[str]
    owned_paths: list[str]
    mask: Callable[[str], str]
    # The agent calls that the preparation took. It is the same after a resume.
    calls_spent: int
    drafted: DraftedSetup | None


@contextmanager
def prepared(
    task: TaskRun, options: GoInput, afford: Callable[[Dataset], None] = lambda _: None
) -> Iterator[Prepared]:
    """`afford` sees the cases before the first agent call, and may raise Unprepared."""
    task.report("Preparing the measurement")
    with ExitStack() as stack:
        preparation = _Preparation(task, options)
        try:
            go = preparation.finish(afford, stack)
        except (Unprepared, NotWhatRuns, PlanDeclined, BudgetSpent) as stop:
            raise preparation.stopped_by(stop) from None
        _require_same_environment(task, go)
        yield go


class _Preparation:
    def __init__(self, task: TaskRun, options: GoInput) -> None:
        agent_id = options.agent_id
        with transaction() as session:
            project = Project.get(session, options.project_id)
        start = task.step("start", lambda session: _start(task, session, project, agent_id))
        source = ProjectSource(project, BaseCommit(**start["base"]), task.processes)
        subject = AgentSnapshot(**start["subject"])
        with transaction() as session:
            secrets = known_secrets(session, project.id)
            last = Evaluator.get(session, start["last"]) if start["last"] else None
        own_model = options.agent_model or subject.declared.model
        brain_name, access = chosen_brain(options.brain, own_model)
        self._models = Models(task.processes, access, source.folder)
        self._mask = Masker([*secrets, *self._models.keys])
        brain = open_brain(task, self._models, brain_name, self._mask) if brain_name else None
        self._draft = EvaluatorDraft(
            task, options, source, agent_id, subject, brain, last, stated_prices=access.prices
        )
        self._memory_digest: str | None = start["memory_digest"]
        self._dataset: Dataset | None = None

    def finish(self, afford: Callable[[Dataset], None], stack: ExitStack) -> Prepared:
        draft, task = self._draft, self._draft.task
        config = replace(draft.subject.declared, prompts=choose_prompts(draft))
        slots = open_slots(draft.source, config)
        draft.prompt_characters = sum(len(full_text(slot.plain)) for slot in slots.values())
        config = given_scorer(draft, config)
        # Before the cases, which the brain may have to write.
        task.report("Checking the models")
        brain_name = str(draft.brain.model) if draft.brain else None
        own_model = draft.options.agent_model or config.model
        check_models(task, self._models, [brain_name, config.judge, own_model])
        config, cases = self._cases(config, slots)
        task.step("regroup", lambda session: _regroup(session, cases))
        with transaction() as session:
            dataset = self._dataset = Dataset.get(session, cases.dataset_id)
            train = cases_of(session, dataset.id, Split.TRAIN, _MOST_TRAINING_CASES)
        afford(dataset)
        draft.planned_runs = _most_runs(task, dataset)
        config = replace(config, cases=cases.file or config.cases)
        config = with_scorer(draft, config, dataset, train)
        check_models(task, self._models, [config.judge])
        if brain := draft.brain:
            task.report("Loading Ratchet's model")
            task.step("brain", lambda _: _reached(task, brain))

        def build(config: AgentConfig, runner: RunnerChoice) -> Evaluator:
            judge = str(draft.brain.model) if draft.brain else None
            return Evaluator(
                agent_id=draft.agent_id,
                dataset_id=dataset.id,
                config=pin_scorer(config, draft.source, dataset.is_labelled, judge),
                memory_digest=self._memory_digest,
                draft=draft_record(draft, runner, cases),
            )

        task.report("Loading the model and the agent's environment")
        passed = Assembly(draft, self._models, train, build, stack).find(config)
        frozen = task.step(
            "freeze",
            lambda session: {
                "evaluator_id": str(freeze_evaluator(session, passed.evaluator).id),
                "calls": task.budget.calls,
            },
        )
        with transaction() as session:
            evaluator = Evaluator.get(session, frozen["evaluator_id"])
        notes = [*self._notes, *passed.evaluation.environment.notes, *passed.notes]
        return Prepared(
            evaluator,
            dataset,
            train,
            slots,
            passed.evaluation,
            draft.brain,
            notes + ([] if draft.brain else [_NO_BRAIN]),
            sorted({*draft.subject.owned_paths, *config.prompt_paths}),
            self._mask,
            frozen["calls"],
            how_to_keep(draft.subject.name, passed.evaluator),
        )

    def stopped_by(self, stop: Exception) -> Unprepared:
        is_limit = isinstance(stop, BudgetSpent)
        reason = f"No search was affordable within {stop}. Raise it." if is_limit else str(stop)
        unprepared = Unprepared(reason)
        unprepared.dataset_id = self._dataset.id if self._dataset else None
        unprepared.notes = self._notes
        return unprepared

    @property
    def _notes(self) -> list[str]:
        base, dataset = self._draft.source.base, self._dataset
        if dataset and self._draft.options.dataset_id:
            # A file that was handed over is read as it is, committed or not.
            unused = [path for path in base.uncommitted if path.rpartition("/")[2] != dataset.name]
            base = replace(base, uncommitted=unused)
        return [*base.notes, *(dataset.notes if dataset else [])]

    def _cases(self, config: AgentConfig, slots: dict[str, Slot]) -> tuple[AgentConfig, Cases]:
        draft = self._draft
        needs_labels = (
            scorer_needs_labels(config) if config.scorer else draft.options.goal == "quality"
        )
        prompts = [full_text(slot.plain) for slot in slots.values()]
        try:
            cases = choose_cases(draft, prompts, needs_labels, may_be_open=not config.scorer)
            config, cases = with_rubric_if_open(draft, config, cases, prompts)
        except InvalidInput as error:
            raise InvalidInput("\n".join([str(error), *draft.source.base.notes])) from None
        if cases.origin:
            draft.parts[Part.CASES] = cases.origin
        return config, cases


def _most_runs(task: TaskRun, dataset: Dataset) -> int:
    """A search may use its whole limit. `ratchet eval` scores its cases once on each side."""
    limit = task.budget.limits.max_calls
    if isinstance(task.input, GoInput):
        return limit or 0
    splits = [Split.VALIDATION, *([Split.TRAIN] if task.input.with_train else [])]
    cases: int = sum(dataset.split_counts[split] for split in splits)
    runs = PREFLIGHT_CALLS + cases * (2 if task.input.against else 1)
    return min(runs, limit or runs)


def _start(task: TaskRun, session: Session, project: Project, agent_id: UUID) -> Json:
    """One step, so that a task which resumes never stores its old commit over a newer scan."""
    revision = getattr(task.input, "freeze_from", None) or "HEAD"
    source = ProjectSource(project, base_at(project, revision, task.processes), task.processes)
    found = scan_source(source)
    with session.begin_nested() as scanned:
        store_agents(session, source, found.agents)
        agent = Agent.get(session, agent_id)
        if not agent.present:
            gone = f"{agent.name} is no longer in the project. Choose another agent."
            raise InvalidInput("\n".join([gone, *source.base.notes]))
        fetches = active_prompt(session, agent_id) is not None
        subject = asdict(replace(AgentSnapshot.of(agent), fetches_its_prompt=fetches))
        if revision != "HEAD":
            scanned.rollback()
    last = latest_evaluator(session, agent_id)
    return {
        "base": asdict(source.base),
        "subject": subject,
        "last": last and str(last.id),
        "memory_digest": freeze_memory(session, agent_id),
    }


def _regroup(session: Session, cases: Cases) -> Json:
    if regroup(session, dataset := Dataset.get(session, cases.dataset_id)):
        require_enough_cases(session, dataset)
        forget_attempts(session, dataset.id)
    return {}


def _reached(task: TaskRun, brain: MeteredBrain) -> Json:
    try:
        brain.check()
    finally:
        task.budget.require_time()
    return {}


def _require_same_environment(task: TaskRun, go: Prepared) -> None:
    """A new key is harmless, but another model would be credited to the prompt. A person knows."""
    current = go.evaluation.environment.fingerprint
    if task.step("environment", lambda _: {"fingerprint": current})["fingerprint"] == current:
        return
    changed = "The agent's variables, copied files or model URL changed after this task began."
    choices = {"yes": "It answers as before, as with a renewed key", "no": "End this task"}
    if task.ask(Question(f"environment {current}", f"{changed} Go on?", choices)) == "no":
        raise Conflict(f"{changed} Start it again.")
    go.notes.append(f"{changed} A person said that its answers are not affected.")
