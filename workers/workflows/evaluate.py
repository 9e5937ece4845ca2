"""Evaluate: scores a revision with a frozen evaluator, runs the checks, and rules for CI."""

from dataclasses import asdict, dataclass
from uuid import UUID

from app.core.database import Json, transaction
from app.core.errors import InvalidInput
from app.core.text import as_text, shorten
from app.domain.datasets import Case, Split, cases_of
from app.domain.evaluation import (
    EvalOutcome,
    Evaluation,
    Evaluator,
    first_failure,
    open_evaluation,
    rule,
)
from app.domain.execution import Rollout
from app.domain.projects import BaseCommit, Project, ProjectSource, base_at
from app.domain.tasks import BudgetSpent, TaskRun, check_models
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from workers.workflows.preparation import Unprepared, prepared

_SHOWN_CASES = 20
_SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class _Measured:
    results: list[Rollout]
    scores: list[float | None]
    # Why each regression check failed, by its name.
    regressions: dict[str, str]
    failed_check: str | None
    has_scorer: bool
    notes: list[str]


def run(task: TaskRun) -> Json:
    wish = task.input
    with transaction() as session:
        project = Project.get(session, wish["project_id"])
    source = _source(task, project, "revision")
    other = _source(task, project, "against") if wish["against"] else None
    evaluator_id = wish["evaluator_id"] or _freeze(task)
    splits = [Split.VALIDATION, *([Split.TRAIN] if wish["with_train"] else [])]
    with transaction() as session:
        evaluator = Evaluator.get(session, evaluator_id)
        cases = [
            case for split in splits for case in cases_of(session, evaluator.dataset_id, split)
        ]
    models = Models(task.processes, chosen_brain(wish["brain"], None)[1], source.folder)
    facts = {
        "revision": source.base.revision,
        "against": other and other.base.revision,
        "evaluator_id": str(evaluator.id),
        "evaluator_version": evaluator.version,
        "dataset_id": str(evaluator.dataset_id),
    }
    try:
        check_models(task, models, [evaluator.config.model, evaluator.config.judge])
        with open_evaluation(task, source, evaluator, models) as evaluation:
            own = _measure(task, evaluation, cases, is_under_test=True)
        theirs = None
        if other:
            with open_evaluation(task, other, evaluator, models) as evaluation:
                theirs = _measure(task, evaluation, cases, is_under_test=False)
    except BudgetSpent as limit:
        return {**facts, **_unfinished(cases, limit)}
    return {**facts, **_conclude(cases, own, theirs, wish["min_score"])}


def _source(task: TaskRun, project: Project, field: str) -> ProjectSource:
    """Each revision is a base of its own, so it gets its own dependencies."""
    base = task.step(field, lambda _: asdict(base_at(project, task.input[field], task.processes)))
    return ProjectSource(project, BaseCommit(**base), task.processes)


def _freeze(task: TaskRun) -> UUID:
    try:
        with prepared(task) as frozen:
            return frozen.evaluator.id
    except Unprepared as stop:
        origin = task.input["freeze_from"]
        raise InvalidInput(f"No evaluator could be frozen from {origin}. {stop.reason}") from None


def _measure(
    task: TaskRun, evaluation: Evaluation, cases: list[Case], is_under_test: bool
) -> _Measured:
    revision = evaluation.source.base.revision
    results = evaluation.retried_results(revision, cases, f"Scoring {revision[:8]}")
    checks = task.step(
        f"checks {is_under_test}", lambda _: _run_checks(task, evaluation, is_under_test)
    )
    return _Measured(
        results,
        [result.score if evaluation.has_scorer else result.reliability for result in results],
        checks["regressions"],
        checks["failed_check"],
        evaluation.has_scorer,
        [*evaluation.source.base.notes, *evaluation.environment.notes],
    )


def _run_checks(task: TaskRun, evaluation: Evaluation, is_under_test: bool) -> Json:
    """Run the checks. Regression checks are run here too, since the base itself is on trial."""
    revision = evaluation.source.base.revision
    task.report(f"Checking {revision[:8]}")
    regressions = {}
    for check in evaluation.regressions.checks:
        error = first_failure(task, evaluation.environment, check, revision, check.runs)
        if error is not None:
            regressions[f"{check.id[:8]} ({check.title})"] = error
    failed_check = evaluation.failed_check(revision) if is_under_test else None
    return {"regressions": regressions, "failed_check": failed_check}


def _conclude(
    cases: list[Case], own: _Measured, theirs: _Measured | None, min_score: float | None
) -> Json:
    failures = [f"The check {own.failed_check}"] if own.failed_check else []
    notes = list(own.notes)
    for name, error in own.regressions.items():
        if theirs and name in theirs.regressions:
            notes.append(f"The regression check {name} fails on both sides, and blocked nothing.")
        else:
            failures.append(f"The regression check {name} failed: {error}")
    if own.regressions and not theirs:
        notes.append(
            "A regression check fails until its bug is repaired, or `ratchet checks` retires it. "
            "Against another revision, one that fails on both sides blocks nothing."
        )
    if not any(result.reliability for result in own.results) and None not in own.scores:
        failures.append("The agent answered no case.")
    if not own.has_scorer:
        notes.append("The evaluator has no scorer, so the score is the share of cases answered.")
    units = [case.unit for case in cases]
    ruling = rule(units, own.scores, theirs.scores if theirs else None, min_score, failures)
    return {**asdict(ruling), "worst_cases": _worst(cases, own, theirs), "notes": notes}


def _worst(cases: list[Case], own: _Measured, theirs: _Measured | None) -> list[Json]:
    """Those that score less than on the other revision, or without one, less than in full."""
    bars = theirs.scores if theirs else [1.0] * len(cases)
    short = [
        {
            "case_id": str(case.id),
            "input": _cut(case.input),
            "expected": _cut(case.expected),
            "output": _cut(result.text),
            "error": _cut(result.error),
            "score": score,
        }
        for case, result, score, bar in zip(cases, own.results, own.scores, bars, strict=True)
        if score is None or score < (bar or 0)
    ]
    return sorted(short, key=lambda case: case["score"] or 0)[:_SHOWN_CASES]


def _cut(value: object) -> str | None:
    return None if value is None else shorten(as_text(value), _SHOWN_CHARACTERS)


def _unfinished(cases: list[Case], limit: BudgetSpent) -> Json:
    return {
        "outcome": EvalOutcome.INCONCLUSIVE,
        "reason": f"Scoring stopped at {limit}. Raise it.",
        "cases": len(cases),
        **dict.fromkeys(("scored", "score", "comparison")),
        "worst_cases": [],
        "notes": [],
    }
