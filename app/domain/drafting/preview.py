"""Says what a Go would do, by taking its preparation as far as it goes without a model or a run."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NoReturn
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import AgentConfig
from app.core.database import allow_long_pauses, rolled_back, transaction
from app.core.errors import RatchetError
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.datasets import Case, Dataset, Split
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.preparation import (
    changeable_slots,
    check_own_models,
    draft_cases,
    draft_prompts,
    draft_scorer,
    new_draft,
    snapshot_of,
)
from app.domain.drafting.production_cases import NeedsTraces
from app.domain.drafting.run_plan import PLAN_QUESTION, PlannedTool
from app.domain.drafting.runner_trials import RunnerTrials
from app.domain.evaluation import latest_evaluator
from app.domain.preferences import stored_brain
from app.domain.projects import Project, ProjectSource, scanned_base
from app.domain.tasks import (
    OPTIMIZE,
    BrainPreview,
    GoInput,
    Limits,
    NeedsInput,
    NeedsModel,
    Question,
    TaskPreview,
)
from app.integrations.brains import or_stored

_NO_MODEL = "Ratchet has no model, so Go can try only examples and listed swaps."
_CONSENT = (
    "Whether to run the agent as planned, since it would get a .env file or run code that may "
    "change something."
)


class PlanTopic(StrEnum):
    """What a question or a missing part is about, which decides the page that mends it."""

    CODE = "code"
    PROMPTS = "prompts"
    MODEL = "model"
    CASES = "cases"
    SCORER = "scorer"
    RUNNER = "runner"
    SECRETS = "secrets"
    CONSENT = "consent"


@dataclass(frozen=True)
class PlanRemark:
    """A question that Go would ask, or something that it lacks."""

    topic: PlanTopic
    message: str
    # Whether Go would fail on it.
    stops_go: bool = False


@dataclass(frozen=True)
class PlanPart:
    """One part of the plan, such as the cases, in words."""

    title: str
    text: str


@dataclass
class GoPreview:
    """What a Go with default options would do."""

    revision: str | None = None
    parts: list[PlanPart] = field(default_factory=list)
    # None unless the cases are stored already.
    dataset_id: UUID | None = None
    slots: list[str] = field(default_factory=list)
    owned_paths: list[str] = field(default_factory=list)
    tools: list[PlannedTool] = field(default_factory=list)
    questions: list[PlanRemark] = field(default_factory=list)
    missing: list[PlanRemark] = field(default_factory=list)


def preview_go(session: Session, agent: Agent, goal: str, limits: Limits) -> GoPreview:
    """Return what Go would do with the code of the last scan. Nothing is stored, run or paid."""
    allow_long_pauses(session)
    project, preview = Project.get(session, agent.project_id), GoPreview()
    brain = or_stored(None, stored_brain(session))
    options = GoInput(project_id=project.id, agent_id=agent.id, goal=goal, brain=brain)
    task = TaskPreview(OPTIMIZE, options, limits)
    steps = _PreviewSteps(task, preview)
    with closing(task.processes), steps.about(PlanTopic.CODE):
        if not project.has_code or not (scanned := scanned_base(project)):
            raise RatchetError("Ratchet has not read this agent's code yet.")
        base, has_moved = scanned
        preview.revision = base.revision
        if has_moved:
            steps.lacks(PlanTopic.CODE, "There are newer commits. Go would take the newest.")
        if base.uncommitted:
            names = counted(len(base.uncommitted), "file")
            steps.add("Code", f"The committed files, without the uncommitted changes to {names}.")
        source, last = (
            ProjectSource(project, base, task.processes),
            latest_evaluator(session, agent.id),
        )
        with steps.about(PlanTopic.MODEL):
            draft = new_draft(task, options, source, snapshot_of(session, agent), last, None)
            with steps.about(PlanTopic.CODE):
                steps.follow(draft)
    if preview.dataset_id and not session.get(Dataset, preview.dataset_id):
        preview.dataset_id = None
    return preview


class _PreviewSteps:
    """Takes the steps of a preparation in turn. One that cannot end does not stop the others."""

    def __init__(self, task: TaskPreview[GoInput], preview: GoPreview) -> None:
        self._task, self._preview = task, preview
        self._asked: set[str] = set()

    def follow(self, draft: EvaluatorDraft) -> None:
        config, prompts, train = draft.agent.declared, list[str](), list[Case]()
        draft.planned_runs = self._task.budget.limits.max_calls or 0
        if draft.brain:
            draft.brain = BrainPreview(self._task, draft.models, draft.brain.model, draft.mask)
        else:
            self.lacks(PlanTopic.MODEL, _NO_MODEL)
        with self.about(PlanTopic.PROMPTS):
            config, prompts = draft_prompts(draft)
        if not (draft.agent.path or draft.agent.owned_paths):
            return
        with self.about(PlanTopic.MODEL):
            check_own_models(draft, config)
        # A case file is stored as a dataset on the way.
        with rolled_back(), self.about(PlanTopic.CASES):
            with transaction() as session:
                allow_long_pauses(session)
            config, train = self._cases_and_scorer(draft, config, prompts)
        with self.about(PlanTopic.RUNNER):
            config = self._runner(draft, config, train)
        self._preview.slots = changeable_slots(draft, config)
        self._preview.owned_paths = sorted({*draft.agent.owned_paths, *config.prompt_paths})
        self._preview.parts = [replace(it, text=draft.mask(it.text)) for it in self._preview.parts]

    def add(self, title: str, text: str) -> None:
        self._preview.parts.append(PlanPart(title, text))

    def lacks(self, topic: PlanTopic, text: str) -> None:
        self._preview.missing.append(PlanRemark(topic, text))

    @contextmanager
    def about(self, topic: PlanTopic) -> Iterator[None]:
        """Note under a topic what the block asks, and the error that would end the Go there."""
        try:
            yield
        except NeedsInput:
            pass
        except RatchetError as error:
            self._preview.missing.append(PlanRemark(topic, str(error), stops_go=True))
        self._note_questions(topic)

    def _note_questions(self, topic: PlanTopic) -> None:
        for question in self._task.questions:
            if question.key not in self._asked:
                self._asked.add(question.key)
                self._preview.questions.append(_remark(topic, question))

    def _cases_and_scorer(
        self, draft: EvaluatorDraft, config: AgentConfig, prompts: list[str]
    ) -> tuple[AgentConfig, list[Case]]:
        try:
            config, cases, dataset, train = draft_cases(draft, config, prompts)
        except (NeedsInput, NeedsModel, NeedsTraces) as unknown:
            self._open_cases(draft, config, unknown)
            return config, []
        self._note_questions(PlanTopic.CASES)
        self._add_cases(cases.origin, dataset)
        with self.about(PlanTopic.SCORER):
            config = draft_scorer(draft, config, dataset, train)
            self.add("Scorer", _scorer(draft, config) or "None. Only crashes, time and cost count.")
        return config, train

    def _open_cases(self, draft: EvaluatorDraft, config: AgentConfig, why: Exception) -> None:
        """Say as much as is known of cases that a model, a draw or a person has yet to settle."""
        found, scorer = self._task.result_of("cases"), "It follows from the cases."
        if found and found.dataset_id:
            with transaction() as session:
                self._add_cases(found.origin, Dataset.get(session, found.dataset_id))
            if isinstance(why, NeedsModel):
                scorer = "Ratchet's model first writes expected answers, or a rubric for a judge."
        elif isinstance(why, NeedsTraces):
            otherwise = "Ratchet's model writes them" if draft.brain else "Go asks for some"
            self.add("Cases", f"From its traces. If those give too few, {otherwise}.")
        elif isinstance(why, NeedsModel):
            self.add("Cases", "None were found, so Ratchet's model writes them.")
        else:
            self.add("Cases", "Not settled, so Go asks.")
        self.add("Scorer", _scorer(draft, config) or scorer)

    def _add_cases(self, origin: str | None, dataset: Dataset) -> None:
        train, validation, holdout = (dataset.split_counts[split] for split in Split)
        self._preview.dataset_id = dataset.id
        text = (
            f"{origin or f'{dataset.title}.'} {counted(dataset.case_count, 'case')}: {train:,} for "
            f"training, {validation:,} for validation and {holdout:,} in the holdout."
        )
        self.add("Cases", text)

    def _runner(self, draft: EvaluatorDraft, config: AgentConfig, train: list[Case]) -> AgentConfig:
        plan = RunnerTrials(draft, train, _never_built, ExitStack()).first_plan(config)
        for name, text in plan.rows.items():
            self.add(name, text)
        self._preview.tools = plan.tools
        if plan.lacking:
            self.lacks(PlanTopic.SECRETS, f"It gets no value for {', '.join(plan.lacking)}.")
        if plan.withheld and not plan.config.is_prompt_only:
            names = ", ".join(plan.withheld)
            self.lacks(PlanTopic.SECRETS, f"Its code reads {names}, which it is not granted.")
        return plan.config


def _remark(topic: PlanTopic, question: Question) -> PlanRemark:
    if question.key.partition(" ")[0] == PLAN_QUESTION:
        return PlanRemark(PlanTopic.CONSENT, _CONSENT)
    return PlanRemark(topic, question.text)


def _scorer(draft: EvaluatorDraft, config: AgentConfig) -> str | None:
    return draft.parts.get(Part.SCORER) or (config.scorer and f"`{config.scorer}`.")


def _never_built(*_: object) -> NoReturn:
    raise AssertionError("A preview makes no evaluator.")
