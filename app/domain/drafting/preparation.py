"""Prepares the measurement: drafts what ratchet.toml leaves out, checks it all, and freezes it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import AgentConfig, table_text
from app.core.database import transaction
from app.core.errors import Conflict, InvalidInput
from app.core.next_steps import NextStep
from app.domain.agents import Agent, scan_source, store_agents
from app.domain.changes import open_slots
from app.domain.datasets import Case, Dataset, Split, cases_of, regroup, version_notes
from app.domain.drafting.case_files import ChosenCases
from app.domain.drafting.cases import choose_cases
from app.domain.drafting.draft import AgentSnapshot, EvaluatorDraft, Part, Unmeasurable
from app.domain.drafting.production_cases import with_issue_in_details
from app.domain.drafting.prompts import choose_prompts
from app.domain.drafting.rubrics import (
    freeze_rubric,
    probe_comparisons,
    with_edited_rubric,
    with_rubric_if_open,
)
from app.domain.drafting.runner_trials import RunnerTrials
from app.domain.drafting.runners import RunnerChoice
from app.domain.drafting.scoring import given_scorer, with_scorer, with_simulator
from app.domain.evaluation import (
    PREFLIGHT_CALLS,
    DraftRecord,
    Evaluation,
    Evaluator,
    KeptRunner,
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
    EvaluateInput,
    GoInput,
    MeteredBrain,
    Question,
    TaskRun,
    check_models,
    open_brain,
)
from app.integrations.brains import chosen_brain
from app.integrations.case_files import ColumnChoice
from app.integrations.models import Models
from app.slots import Slot, SlotRole, full_text
from schemas.task_results import DraftedSetup

_MOST_TRAINING_CASES = 2000
# What the plan's estimate assumes of a simulated user.
_SIMULATED_TURNS = 5
_NO_BRAIN = (
    "Ratchet has no model, so it tried only examples and listed swaps. To have instructions and "
    f"code rewritten too, {NextStep.CHOOSE_MODEL.link('choose a model')}."
)


@dataclass(frozen=True)
class PreparedGo:
    """The services and the frozen evaluator with which a Go plans, searches and verifies."""

    task: TaskRun
    options: GoInput
    source: ProjectSource
    brain: MeteredBrain | None
    mask: Callable[[str], str]
    evaluator: Evaluator
    evaluation: Evaluation
    config: AgentConfig
    dataset: Dataset
    train: list[Case]
    slots: dict[str, Slot]
    roles: dict[str, SlotRole]
    owned_paths: list[str]
    # Whether a judge passed the probes for comparing two runs.
    judge_compares: bool
    # The agent calls that the preparation took. It is the same after a resume.
    calls_spent: int
    drafted: DraftedSetup | None
    # For the task's result. Each stage adds its own.
    notes: list[str]


@dataclass(frozen=True)
class _Start:
    base: BaseCommit
    subject: AgentSnapshot
    # The agent's latest evaluator.
    last: UUID | None
    memory_digest: str | None


@dataclass(frozen=True)
class _FrozenEvaluator:
    evaluator_id: UUID
    calls: int


@dataclass(frozen=True)
class _VersionNotes:
    notes: list[str]


@dataclass(frozen=True)
class _FirstEnvironment:
    fingerprint: str | None


@contextmanager
def prepare(
    task: TaskRun[GoInput | EvaluateInput],
    check_dataset: Callable[[Dataset], None] = lambda _: None,
) -> Iterator[PreparedGo]:
    """Draft, check and freeze the agent's evaluator, and keep its evaluation open.

    Raises Unmeasurable. So may `check_dataset`, which sees the cases before the first agent call.
    """
    task.report("Preparing the measurement")
    with ExitStack() as stack:
        draft = _open_draft(task)
        try:
            go = _complete(draft, check_dataset, stack)
        except (Unmeasurable, BudgetSpent) as stop:
            is_limit = isinstance(stop, BudgetSpent)
            reason = f"No search was affordable within {stop}. Raise it." if is_limit else str(stop)
            dataset_id = draft.dataset.id if draft.dataset else None
            raise Unmeasurable(reason, dataset_id, _notes(draft)) from None
        _require_same_environment(go)
        yield go


def _open_draft(task: TaskRun[GoInput | EvaluateInput]) -> EvaluatorDraft:
    options, revision = task.input, "HEAD"
    if isinstance(options, EvaluateInput):
        # `ratchet eval` freezes the evaluator that a Go with default options would.
        revision = options.freeze_from or revision
        options = GoInput(
            project_id=options.project_id,
            agent_id=options.agent_id,
            accept_plan=options.accept_plan,
            brain=options.brain,
        )
    with transaction() as session:
        project = Project.get(session, options.project_id)
    start = task.step("start", partial(_start, task, project, revision), _Start)
    source = ProjectSource(project, start.base, task.processes)
    with transaction() as session:
        last = Evaluator.get(session, start.last) if start.last else None
    return new_draft(task, options, source, start.subject, last, start.memory_digest)


def new_draft(
    task: TaskRun[GoInput | EvaluateInput],
    options: GoInput,
    source: ProjectSource,
    agent: AgentSnapshot,
    last: Evaluator | None,
    memory_digest: str | None,
) -> EvaluatorDraft:
    """Return an empty draft with its services. None of them has connected yet."""
    with transaction() as session:
        secrets = known_secrets(session, source.project_id)
    own_model = options.agent_model or agent.declared.model
    brain_name, access = chosen_brain(options.brain, own_model)
    models = Models(task.processes, access, source.folder)
    mask = Masker([*secrets, *models.keys])
    return EvaluatorDraft(
        task=task,
        options=options,
        source=source,
        agent=agent,
        models=models,
        mask=mask,
        brain=open_brain(task, models, brain_name, mask) if brain_name else None,
        last=last,
        memory_digest=memory_digest,
        stated_prices=access.prices,
    )


def _start(
    task: TaskRun[GoInput | EvaluateInput], project: Project, revision: str, session: Session
) -> _Start:
    """Scan the revision, and record the agent as it is there.

    It is one step, so that a resumed task never stores its old commit over a newer scan.
    """
    source = ProjectSource(project, base_at(project, revision, task.processes), task.processes)
    found, agent_id = scan_source(source), task.input.agent_id
    with session.begin_nested() as scanned:
        store_agents(session, source, found.agents)
        agent = Agent.get(session, agent_id)
        if not agent.present:
            gone = f"{agent.name} is no longer in the project. Choose another agent."
            raise InvalidInput("\n".join([gone, *source.base.notes]))
        snapshot = snapshot_of(session, agent)
        if revision != "HEAD":
            scanned.rollback()
    last = latest_evaluator(session, agent_id)
    return _Start(
        source.base, snapshot, last.id if last else None, freeze_memory(session, agent_id)
    )


def snapshot_of(session: Session, agent: Agent) -> AgentSnapshot:
    """Return an agent as a Go sees it."""
    fetches = active_prompt(session, agent.id) is not None
    return replace(AgentSnapshot.of(agent), fetches_its_prompt=fetches)


def draft_prompts(draft: EvaluatorDraft) -> tuple[AgentConfig, list[str]]:
    """Return the config with its slots and any scorer that was named, and the prompts' texts."""
    config = replace(draft.agent.declared, prompts=choose_prompts(draft))
    slots = open_slots(draft.source, config)
    prompts = [full_text(slot.plain) for slot in slots.values()]
    draft.prompt_characters = sum(map(len, prompts))
    config = replace(config, repeats=draft.options.repeats or config.repeats)
    return given_scorer(draft, config), prompts


def check_own_models(draft: EvaluatorDraft, config: AgentConfig) -> None:
    """Check the models of the brain, the judge and the agent, before any of them is paid for."""
    own_model = draft.options.agent_model or config.model
    check_models(draft.task, draft.models, [draft.brain_name, config.judge, own_model])


def draft_cases(
    draft: EvaluatorDraft, config: AgentConfig, prompts: list[str]
) -> tuple[AgentConfig, ChosenCases, Dataset, list[Case]]:
    """Return the config with its cases, their origin, their dataset, and the training cases."""
    config, cases = _choose_cases(draft, config, prompts)
    draft.task.step("regroup", partial(_regroup, cases.dataset_id))
    with transaction() as session:
        dataset = draft.dataset = Dataset.get(session, cases.dataset_id)
        train = cases_of(session, dataset.id, Split.TRAIN, _MOST_TRAINING_CASES)
    version = draft.task.step("version", partial(_version_notes, dataset), _VersionNotes)
    draft.dataset_notes = version.notes
    if version.notes:
        draft.task.announce("version", " ".join(version.notes))
    draft.planned_runs = _most_runs(draft.task, dataset)
    draft.turns_a_run = fmean([_likely_turns(case) for case in train] or [1])
    return replace(config, cases=cases.file or config.cases), cases, dataset, train


def draft_scorer(
    draft: EvaluatorDraft, config: AgentConfig, dataset: Dataset, train: list[Case]
) -> AgentConfig:
    """Return the config with its scorer, its judge and its simulated user."""
    config = with_scorer(draft, config, dataset, train)
    config = with_simulator(draft, with_edited_rubric(draft, config), dataset)
    check_models(draft.task, draft.models, [config.judge, config.user_model])
    return config


def changeable_slots(draft: EvaluatorDraft, config: AgentConfig) -> list[str]:
    """Return the addresses of the slots that a search may rewrite under this config."""
    # A prompt that is measured alone is sent without tools, except in a replay.
    descriptions = config.replayed_slots if config.is_prompt_only else draft.agent.descriptions
    return [*config.prompts, *descriptions]


def _complete(
    draft: EvaluatorDraft, check_dataset: Callable[[Dataset], None], stack: ExitStack
) -> PreparedGo:
    """Choose the prompts, the cases, the scorer and the runner, and freeze them."""
    task, brain = draft.task, draft.brain
    config, prompts = draft_prompts(draft)
    draft.options = with_issue_in_details(draft)
    # Before the cases, which the brain may have to write.
    task.report("Checking the models")
    check_own_models(draft, config)

    config, cases, dataset, train = draft_cases(draft, config, prompts)
    check_dataset(dataset)
    config = draft_scorer(draft, config, dataset, train)
    if brain:
        task.report("Loading Ratchet's model")
        task.step("brain", lambda _: _check_brain(task, brain))

    task.report("Loading the model and the agent's environment")
    build = partial(_new_evaluator, draft, dataset, cases)
    passed = RunnerTrials(draft, train, build, stack).find(config)
    judge_compares, judge_notes = probe_comparisons(draft, passed.evaluation, train)
    passed.notes.extend(judge_notes)

    def freeze(session: Session) -> _FrozenEvaluator:
        freeze_rubric(session, draft, passed.evaluator.config)
        return _FrozenEvaluator(freeze_evaluator(session, passed.evaluator).id, task.budget.calls)

    frozen = task.step("freeze", freeze, _FrozenEvaluator)
    with transaction() as session:
        evaluator = Evaluator.get(session, frozen.evaluator_id)
    environment = passed.evaluation.environment
    addresses = changeable_slots(draft, environment.config)
    slots = open_slots(draft.source, replace(config, prompts=addresses))
    return PreparedGo(
        task=task,
        options=draft.options,
        source=draft.source,
        brain=brain,
        mask=draft.mask,
        evaluator=evaluator,
        evaluation=passed.evaluation,
        config=environment.config,
        dataset=dataset,
        train=train,
        slots=slots,
        roles={address: role for address, role in draft.agent.roles.items() if address in slots},
        owned_paths=sorted({*draft.agent.owned_paths, *config.prompt_paths}),
        judge_compares=judge_compares,
        calls_spent=frozen.calls,
        drafted=_drafted_setup(draft.agent.name, passed.evaluator),
        notes=[*_notes(draft), *environment.notes, *passed.notes, *([] if brain else [_NO_BRAIN])],
    )


def _choose_cases(
    draft: EvaluatorDraft, config: AgentConfig, prompts: list[str]
) -> tuple[AgentConfig, ChosenCases]:
    needs_labels = scorer_needs_labels(config) if config.scorer else draft.options.goal == "quality"
    try:
        cases = choose_cases(draft, prompts, needs_labels, may_be_open=not config.scorer)
        config, cases = with_rubric_if_open(draft, config, cases, prompts)
    except InvalidInput as error:
        raise InvalidInput("\n".join([str(error), *draft.source.base.notes])) from None
    if cases.origin:
        draft.parts[Part.CASES] = cases.origin
    return config, cases


def _regroup(dataset_id: str, session: Session) -> None:
    if regroup(session, dataset := Dataset.get(session, dataset_id)):
        require_enough_cases(session, dataset)
        forget_attempts(session, dataset.id)


def _version_notes(dataset: Dataset, session: Session) -> _VersionNotes:
    return _VersionNotes(version_notes(session, dataset))


def _most_runs(task: TaskRun[GoInput | EvaluateInput], dataset: Dataset) -> int:
    """Return the most runs of the agent. `ratchet eval` scores each case once on each side."""
    limit = task.budget.limits.max_calls
    if isinstance(task.input, GoInput):
        return limit or 0
    splits = [Split.VALIDATION, *([Split.TRAIN] if task.input.with_train else [])]
    cases: int = sum(dataset.split_counts[split] for split in splits)
    runs = PREFLIGHT_CALLS + cases * (2 if task.input.against else 1) * (task.input.repeats or 1)
    return min(runs, limit or runs)


def _likely_turns(case: Case) -> int:
    simulated = _SIMULATED_TURNS if case.user else 0
    return len(case.turns or ()) + simulated if case.is_conversation else 1


def _check_brain(task: TaskRun, brain: MeteredBrain) -> None:
    try:
        brain.check()
    finally:
        task.budget.require_time()


def _new_evaluator(
    draft: EvaluatorDraft,
    dataset: Dataset,
    cases: ChosenCases,
    config: AgentConfig,
    runner: RunnerChoice,
) -> Evaluator:
    """Return an unsaved evaluator, with a record that spares the next Go questions and calls."""
    kept = KeptRunner(runner.origin, runner.run, runner.callable, runner.model, runner.replay)
    record = DraftRecord(
        files=runner.files,
        parts={part.value: draft.parts[part] for part in Part if part in draft.parts},
        runner=kept if runner.is_worth_keeping else None,
        consent=draft.consent,
        columns=None if cases.columns == ColumnChoice() else cases.columns,
        labels_of=cases.labels_of,
        issue_id=draft.options.issue_id or draft.remembered.issue_id,
    )
    return Evaluator(
        agent_id=draft.options.agent_id,
        dataset_id=dataset.id,
        config=pin_scorer(config, draft.source, dataset.is_labelled, draft.brain_name),
        memory_digest=draft.memory_digest,
        draft=record if record.parts or record.columns or record.consent else None,
    )


def _drafted_setup(name: str, evaluator: Evaluator) -> DraftedSetup | None:
    record = evaluator.draft
    if not record or not record.parts:
        return None
    return DraftedSetup(record.parts, record.files, table_text(name, evaluator.config))


def _notes(draft: EvaluatorDraft) -> list[str]:
    base, dataset = draft.source.base, draft.dataset
    if dataset and draft.options.dataset_id:
        # A file that was handed over is read as it is, committed or not.
        unused = [path for path in base.uncommitted if path.rpartition("/")[2] not in dataset.names]
        base = replace(base, uncommitted=unused)
    return [*base.notes, *draft.dataset_notes, *(dataset.notes if dataset else [])]


def _require_same_environment(go: PreparedGo) -> None:
    """Ask a person if the agent's environment has changed since the task began.

    A renewed key is harmless, but the gain of another model would be credited to a candidate.
    """
    current = go.evaluation.environment.fingerprint
    first = go.task.step("environment", lambda _: _FirstEnvironment(current), _FirstEnvironment)
    if first.fingerprint == current:
        return
    changed = "The agent's secrets, copied files or model URL changed after this task began."
    choices = {"yes": "It answers as before, as with a renewed key", "no": "End this task"}
    if go.task.ask(Question(f"environment {current}", f"{changed} Go on?", choices)) == "no":
        raise Conflict(f"{changed} Start it again.")
    go.notes.append(f"{changed} A person said that its answers are not affected.")
