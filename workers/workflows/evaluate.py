"""Evaluate: scores a revision with a frozen evaluator, runs the checks, and decides for CI."""

from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import as_text, shorten
from app.domain.changes import Ruling, pass_rates, results_by_tag, rule, run_scores
from app.domain.datasets import Case, Dataset, Split, cases_of, version_notes
from app.domain.drafting import Unmeasurable, prepare, with_later_writes
from app.domain.evaluation import Evaluation, Evaluator, first_failure, open_evaluation
from app.domain.execution import Rollout
from app.domain.projects import BaseCommit, Project, ProjectSource, base_at
from app.domain.tasks import BudgetSpent, EvaluateInput, TaskRun, check_models
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from schemas.task_results import EvalOutcome, EvaluateResult, WorstCase

_SHOWN_CASES = 20
_SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class _FailedChecks:
    # Why each regression check failed, by its name.
    regressions: dict[str, str]
    failed_check: str | None


@dataclass(frozen=True)
class _ScoredRevision:
    rollouts: list[Rollout]
    scores: list[float | None]
    checks: _FailedChecks
    has_scorer: bool
    notes: list[str]

    @property
    def run_scores(self) -> list[list[float]]:
        return [run_scores(rollout.runs, self.has_scorer) for rollout in self.rollouts]


def run(task: TaskRun[EvaluateInput]) -> EvaluateResult:
    """Score the revision, and the one to compare it with, on the validation cases."""
    options = task.input
    source = _source(task, "revision", options.revision)
    other = _source(task, "against", options.against) if options.against else None
    evaluator_id = options.evaluator_id or _freeze(task)
    splits = [Split.VALIDATION, *([Split.TRAIN] if options.with_train else [])]
    with transaction() as session:
        evaluator = Evaluator.get(session, evaluator_id)
        cases = [
            case for split in splits for case in cases_of(session, evaluator.dataset_id, split)
        ]
        dataset_notes = version_notes(session, Dataset.get(session, evaluator.dataset_id))
    # The evaluator has left its session, so this is for the task alone.
    evaluator.config = replace(
        evaluator.config, repeats=options.repeats or evaluator.config.repeats
    )
    for each in filter(None, [source, other]):
        evaluator.config = with_later_writes(evaluator.config, each, evaluator.agent_id)
    models = Models(task.processes, chosen_brain(options.brain, None)[1], source.folder)
    result = partial(
        EvaluateResult,
        revision=source.base.revision,
        against=other.base.revision if other else None,
        evaluator_id=evaluator.id,
        evaluator_version=evaluator.version,
        dataset_id=evaluator.dataset_id,
    )
    try:
        config = evaluator.config
        check_models(task, models, [config.model, config.judge, config.user_model])
        with open_evaluation(task, source, evaluator, models) as evaluation:
            own = _score(task, evaluation, cases, is_under_test=True)
        theirs = None
        if other:
            with open_evaluation(task, other, evaluator, models) as evaluation:
                theirs = _score(task, evaluation, cases, is_under_test=False)
    except BudgetSpent as limit:
        return result(
            outcome=EvalOutcome.INCONCLUSIVE,
            reason=f"Scoring stopped at {limit}. Raise it.",
            cases=len(cases),
            scored=None,
            score=None,
            comparison=None,
            worst_cases=[],
            notes=dataset_notes,
        )
    ruling, notes = _conclude(cases, own, theirs, options.min_score)
    runs, other_runs = own.run_scores, theirs.run_scores if theirs else None
    return result(
        **vars(ruling),
        worst_cases=_worst(cases, own, theirs),
        by_tag=results_by_tag(cases, runs, other_runs),
        pass_k=pass_rates(runs, other_runs, evaluator.config.repeats),
        notes=[*dataset_notes, *notes],
    )


def _source(task: TaskRun[EvaluateInput], step: str, revision: str) -> ProjectSource:
    """Return the project at a revision. Each is a base of its own, with its own dependencies."""
    with transaction() as session:
        project = Project.get(session, task.input.project_id)
    base = task.step(step, lambda _: base_at(project, revision, task.processes), BaseCommit)
    return ProjectSource(project, base, task.processes)


def _freeze(task: TaskRun[EvaluateInput]) -> UUID:
    """Freeze the evaluator that a Go with default options would, and return its id."""
    try:
        with prepare(task) as frozen:
            return frozen.evaluator.id
    except Unmeasurable as stop:
        raise InvalidInput(
            f"No evaluator could be frozen from {task.input.freeze_from}. {stop}"
        ) from None


def _score(
    task: TaskRun, evaluation: Evaluation, cases: list[Case], is_under_test: bool
) -> _ScoredRevision:
    base, has_scorer = evaluation.source.base, evaluation.has_scorer
    rollouts = evaluation.retried_results(base.revision, cases, f"Scoring {base.revision[:8]}")
    checks = task.step(
        f"checks {is_under_test}",
        lambda _: _run_checks(task, evaluation, is_under_test),
        _FailedChecks,
    )
    scores = [rollout.score if has_scorer else rollout.reliability for rollout in rollouts]
    notes = [*base.notes, *evaluation.environment.notes]
    return _ScoredRevision(rollouts, scores, checks, has_scorer, notes)


def _run_checks(task: TaskRun, evaluation: Evaluation, is_under_test: bool) -> _FailedChecks:
    """Run the checks on the base. `Evaluation` itself runs regression checks on candidates only."""
    revision = evaluation.source.base.revision
    task.report(f"Checking {revision[:8]}")
    regressions = {}
    for check in evaluation.regressions.checks:
        error = first_failure(task, evaluation.environment, check, revision, check.runs)
        if error is not None:
            regressions[f"{check.id[:8]} ({check.title})"] = error
    return _FailedChecks(regressions, evaluation.failed_check(revision) if is_under_test else None)


def _conclude(
    cases: list[Case], own: _ScoredRevision, theirs: _ScoredRevision | None, min_score: float | None
) -> tuple[Ruling, list[str]]:
    failures = [f"The check {own.checks.failed_check}"] if own.checks.failed_check else []
    notes = list(own.notes)
    for name, error in own.checks.regressions.items():
        if theirs and name in theirs.checks.regressions:
            notes.append(f"The regression check {name} fails on both sides, and blocked nothing.")
        else:
            failures.append(f"The regression check {name} failed: {error}")
    if own.checks.regressions and not theirs:
        notes.append(
            "A regression check fails until its bug is repaired, or you "
            f"{NextStep.RETIRE_CHECK.link('retire it')}. "
            "Against another revision, one that fails on both sides blocks nothing."
        )
    if not any(rollout.reliability for rollout in own.rollouts) and None not in own.scores:
        failures.append("The agent answered no case.")
    if not own.has_scorer:
        notes.append("The evaluator has no scorer, so the score is the share of cases answered.")
    units = [case.unit for case in cases]
    return rule(units, own.scores, theirs.scores if theirs else None, min_score, failures), notes


def _worst(
    cases: list[Case], own: _ScoredRevision, theirs: _ScoredRevision | None
) -> list[WorstCase]:
    """Return the cases that score less than on the other revision, or else less than in full."""
    targets = theirs.scores if theirs else [1.0] * len(cases)
    worse = [
        WorstCase(
            case.id,
            input=_shortened(case.input),
            expected=_shortened(
                (case.expected_tools or None) if case.expected is None else case.expected
            ),
            output=_shortened(rollout.text),
            error=_shortened(rollout.error),
            score=score,
            feedback=_shortened(rollout.feedback),
            rollout_id=rollout.id,
        )
        for case, rollout, score, target in zip(
            cases, own.rollouts, own.scores, targets, strict=True
        )
        if score is None or score < (target or 0)
    ]
    return sorted(worse, key=lambda case: case.score or 0)[:_SHOWN_CASES]


def _shortened(value: object) -> str | None:
    return None if value is None else shorten(as_text(value), _SHOWN_CHARACTERS)
