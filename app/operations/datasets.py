"""Datasets of cases."""

import json
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select

from app.core.database import Json, allow_long_pauses
from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.core.text import as_text
from app.domain.agents import Agent
from app.domain.datasets import (
    Case,
    Dataset,
    Split,
    TraceDraw,
    accept_labels,
    all_cases,
    dataset_from_traces,
    import_dataset,
    with_fresh_holdout,
)
from app.domain.projects import Project
from app.domain.tasks import DRAFT_CASES, DraftCasesInput, Limits, Task, submit
from app.integrations.brains import BrainFields, sealed_brain
from app.integrations.case_files import DETAILS, WRITERS, ColumnChoice
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page
from schemas.answer_review import AnswerReviewSchema
from schemas.common import PageQuerySchema
from schemas.datasets import (
    AcceptSchema,
    CaseFileSchema,
    CasePageSchema,
    CaseQuerySchema,
    DatasetPageSchema,
    DatasetSchema,
    ExportSchema,
    FromBrainSchema,
    FromTracesSchema,
)
from schemas.tasks import TaskSchema


@operation(
    "GET /api/projects/{project_id}/datasets", request=PageQuerySchema, reply=DatasetPageSchema
)
def list_datasets(context: Context, project_id: UUID, **paging: Any) -> Page[Dataset]:
    """List a project's datasets."""
    project = Project.get(context.session, project_id)
    return page(context.session, Dataset, Dataset.project_id == project.id, **paging)


@operation(
    "POST /api/projects/{project_id}/datasets",
    request=CaseFileSchema,
    reply=DatasetSchema,
    status=201,
)
def add_dataset(
    context: Context, project_id: UUID, file: File, path: str | None = None, **columns: str | None
) -> Dataset:
    """Import a file of cases.

    It needs the columns `input` and `expected`, or usual synonyms such as `text` and `label`.
    Where that is ambiguous, the error names the columns to choose from.
    """
    choice = ColumnChoice(**{key.removesuffix("_column"): name for key, name in columns.items()})
    dataset = import_dataset(context.session, project_id, file.name, file.content, choice)
    if path:
        dataset.paths = sorted({*dataset.paths, path})
    return dataset


@operation(
    "POST /api/agents/{agent_id}/datasets/from-traces",
    request=FromTracesSchema,
    reply=DatasetSchema,
    status=201,
)
def add_dataset_from_traces(context: Context, agent_id: UUID, **options: Any) -> Dataset:
    """Make cases of what an agent was asked in its traces.

    The runs of an issue, of low scores or with errors, or else the rarer kinds of request, are
    mixed with ordinary runs. The cases have no expected answers until a person accepts some.
    """
    allow_long_pauses(context.session)
    return dataset_from_traces(context.session, TraceDraw(agent_id=agent_id, **options))


@operation("POST /api/datasets/{dataset_id}/fresh-holdout", reply=DatasetSchema, status=201)
def add_fresh_holdout(context: Context, dataset_id: UUID) -> Dataset:
    """Copy a dataset from traces, with a new holdout of the traces that have arrived since.

    No case in that holdout was seen before, so its count of uses starts at 1.
    """
    allow_long_pauses(context.session)
    return with_fresh_holdout(context.session, Dataset.get(context.session, dataset_id))


@operation(
    "POST /api/agents/{agent_id}/datasets/from-brain",
    request=FromBrainSchema,
    reply=TaskSchema,
    status=202,
)
def add_dataset_from_brain(
    context: Context,
    agent_id: UUID,
    dataset_id: UUID | None,
    max_cost_usd: float | None,
    brain: BrainFields | None,
    auto_resume: bool,
    **options: Any,
) -> Task:
    """Start a task in which Ratchet's model writes cases for an agent, or a dataset's answers.

    The new dataset is shown as model-labelled.
    """
    agent = Agent.get(context.session, agent_id)
    dataset = Dataset.get(context.session, dataset_id) if dataset_id else None
    if dataset and (dataset.project_id != agent.project_id or dataset.is_labelled):
        raise InvalidInput(
            "The dataset must be one of the agent's project that has no expected answers."
        )
    task_input = DraftCasesInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        dataset_id=dataset_id,
        brain=sealed_brain(brain),
        **options,
    )
    limits = Limits(max_cost_usd=max_cost_usd)
    return submit(context.session, DRAFT_CASES, task_input, limits, auto_resume)


@operation("GET /api/datasets/{dataset_id}", reply=DatasetSchema)
def get_dataset(context: Context, dataset_id: UUID) -> Dataset:
    """Show a dataset's counts and notes."""
    return Dataset.get(context.session, dataset_id)


@operation("GET /api/datasets/{dataset_id}/cases", request=CaseQuerySchema, reply=CasePageSchema)
def list_cases(context: Context, dataset_id: UUID, split: str | None, **paging: Any) -> Page[Case]:
    """List a dataset's cases.

    Holdout cases are listed for an admin key only, also on loopback.
    """
    conditions = [Case.dataset_id == Dataset.get(context.session, dataset_id).id]
    if split:
        conditions.append(Case.split == Split(split))
    if split == Split.HOLDOUT:
        context.caller.require_holdout()
    if not context.caller.sees_holdout:
        conditions.append(Case.split != Split.HOLDOUT)
    return page(context.session, Case, *conditions, **paging)


@operation(
    "POST /api/datasets/{dataset_id}/accept", request=AcceptSchema, reply=DatasetSchema, status=201
)
def accept_answers(
    context: Context,
    dataset_id: UUID,
    labels: list[Json] | None,
    accept_all: bool,
    add_to: UUID | None,
) -> Dataset:
    """Accept or correct answers from production or Ratchet's model, which makes a new dataset.

    This is a person's decision: those answers then count as right.
    """
    session = context.session
    dataset = Dataset.get(session, dataset_id)
    chosen = None if accept_all else {one["case_id"]: one["expected"] for one in labels or []}
    base = Dataset.get(session, add_to) if add_to else None
    return accept_labels(session, dataset, chosen, context.caller.name, base)


@operation("GET /api/datasets/{dataset_id}/export", request=ExportSchema, reply=None)
def export_dataset(context: Context, dataset_id: UUID, file_format: str, split: str | None) -> File:
    """Download a dataset as a file that imports again without loss.

    With the holdout in it, that needs an admin key, also on loopback.
    """
    dataset = Dataset.get(context.session, dataset_id)
    if split in (None, Split.HOLDOUT):
        context.caller.require_holdout()
    cases = [it for it in all_cases(context.session, dataset) if split in (None, it.split)]
    details = [name for name in DETAILS if any(getattr(it, name) is not None for it in cases)]
    rows = [
        {
            **{name: getattr(case, name) for name in ("input", "expected", *details, "group")},
            **{name: str(getattr(case, name)) for name in ("split", "source", "origin")},
            "model_labelled": "yes" if case.model_labelled else "no",
            "production_answer": case.production_answer,
        }
        for case in cases
    ]
    if not rows:
        raise InvalidInput(f"{dataset.name} has no {split} case.")
    stem = "".join(filter(str.isprintable, PurePosixPath(dataset.name).stem))
    return File(f"{stem}.{file_format}", WRITERS[file_format](rows))


@operation(
    "POST /api/datasets/{dataset_id}/review",
    request=AnswerReviewSchema,
    reply=DatasetSchema,
    status=201,
)
def review_answers(
    context: Context, dataset_id: UUID, answers: dict[str, str], add_to: UUID | None
) -> Dataset:
    """Accept answers that are given as text, which makes a new dataset.

    As accept_answers, but each answer keeps the type of the one that its case shows.
    """
    session = context.session
    dataset = Dataset.get(session, dataset_id)
    typed = {UUID(case_id): text for case_id, text in answers.items() if text.strip()}
    if not typed:
        raise InvalidInput("Every answer is empty, so there is nothing to accept.")
    named = select(Case).where(Case.dataset_id == dataset.id, Case.id.in_(typed))
    labels = typed | {case.id: _label(case, typed[case.id]) for case in session.scalars(named)}
    base = Dataset.get(session, add_to) if add_to else None
    return accept_labels(session, dataset, labels, context.caller.name, base)


def _label(case: Case, typed: str) -> Any:
    shown = case.shown_answer
    text = typed.replace("\r\n", "\n")
    if shown is not None and text.strip() == as_text(shown).replace("\r\n", "\n").strip():
        return shown
    if shown is None or isinstance(shown, str):
        return text
    try:
        check_depth(value := json.loads(text))
        # It refuses NaN, which the parser takes and Postgres does not.
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        value = None
    if value is None:
        raise ValidationError({"answers": {str(case.id): ["Must be JSON, as the answer was."]}})
    return value
