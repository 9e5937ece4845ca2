"""Datasets and their versions."""

from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement

from app.core.database import allow_long_pauses
from app.core.errors import InvalidInput
from app.domain.agents import Agent
from app.domain.datasets import (
    CaseChange,
    Dataset,
    Split,
    TraceDraw,
    all_cases,
    changed_cases,
    changes_in,
    dataset_from_traces,
    delete,
    import_dataset,
    newest,
    newest_in_use,
    rename,
    restore_version,
    version_of,
    with_fresh_holdout,
)
from app.domain.evaluation import latest_evaluator
from app.domain.projects import Project
from app.domain.tasks import DRAFT_CASES, DraftCasesInput, Limits, Task, submit
from app.integrations.brains import BrainFields, sealed_brain
from app.integrations.case_files import DETAILS, WRITERS, ColumnChoice
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page, page_at
from schemas.common import PageQuerySchema
from schemas.datasets import (
    CaseChangePageSchema,
    CaseFileSchema,
    DatasetNameSchema,
    DatasetPageSchema,
    DatasetQuerySchema,
    DatasetSchema,
    DatasetVersionQuerySchema,
    ExportSchema,
    FromBrainSchema,
    FromTracesSchema,
)
from schemas.tasks import TaskSchema


@operation(
    "GET /api/projects/{project_id}/datasets", request=DatasetQuerySchema, reply=DatasetPageSchema
)
def list_datasets(
    context: Context, project_id: UUID, all_versions: bool, agent_id: UUID | None, **paging: Any
) -> Page[Dataset]:
    """List a project's datasets, each in its newest version."""
    session = context.session
    conditions: list[ColumnElement[Any]] = [
        Dataset.project_id == Project.get(session, project_id).id
    ]
    conditions += [] if all_versions else [Dataset.is_newest.is_(True)]
    if agent_id:
        last = latest_evaluator(session, agent_id)
        used = [Dataset.get(session, last.dataset_id).first_id] if last else []
        conditions.append(Dataset.first_id.in_(used))
    return page(session, Dataset, *conditions, **paging)


@operation(
    "POST /api/projects/{project_id}/datasets",
    request=CaseFileSchema,
    reply=DatasetSchema,
    status=201,
)
def add_dataset(
    context: Context,
    project_id: UUID,
    file: File,
    path: str | None = None,
    version_of: UUID | None = None,
    **columns: str | None,
) -> Dataset:
    """Import a file of cases.

    It needs the columns `input` and `expected`, or usual synonyms such as `text` and `label`.
    Where that is ambiguous, the error names the columns to choose from.

    A changed file makes the next version of its dataset, and corrections made in Ratchet stay.
    """
    choice = ColumnChoice(**{key.removesuffix("_column"): name for key, name in columns.items()})
    into = Dataset.get(context.session, version_of) if version_of else None
    if into and into.project_id != project_id:
        raise InvalidInput("`version_of` must be a dataset of the same project.")
    dataset = import_dataset(
        context.session,
        project_id,
        file.name,
        file.content,
        choice,
        author=context.caller.name,
        into=into,
    )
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
    draw = TraceDraw(agent_id=agent_id, **options)
    return dataset_from_traces(context.session, draw, context.caller.name)


@operation("POST /api/datasets/{dataset_id}/fresh-holdout", reply=DatasetSchema, status=201)
def add_fresh_holdout(context: Context, dataset_id: UUID) -> Dataset:
    """Make the next version of a dataset from traces, with a holdout of those that came since.

    No case in that holdout was seen before, so its count of uses starts at 1.
    """
    allow_long_pauses(context.session)
    dataset = Dataset.get(context.session, dataset_id)
    return with_fresh_holdout(context.session, dataset, context.caller.name)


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

    Its answers are shown as model-labelled.
    """
    agent = Agent.get(context.session, agent_id)
    dataset = (
        newest_in_use(context.session, Dataset.get(context.session, dataset_id))
        if dataset_id
        else None
    )
    if dataset and (dataset.project_id != agent.project_id or dataset.is_labelled):
        raise InvalidInput("The dataset must be one of the agent's project that lacks answers.")
    task_input = DraftCasesInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        dataset_id=dataset.id if dataset else None,
        brain=sealed_brain(brain),
        **options,
    )
    limits = Limits(max_cost_usd=max_cost_usd)
    return submit(context.session, DRAFT_CASES, task_input, limits, auto_resume)


@operation("GET /api/datasets/{dataset_id}", request=DatasetVersionQuerySchema, reply=DatasetSchema)
def get_dataset(context: Context, dataset_id: UUID, wants_newest: bool) -> Dataset:
    """Show the counts and notes of a dataset's version."""
    dataset = Dataset.get(context.session, dataset_id)
    return newest(context.session, dataset) if wants_newest else dataset


@operation(
    "GET /api/datasets/{dataset_id}/versions", request=PageQuerySchema, reply=DatasetPageSchema
)
def list_dataset_versions(context: Context, dataset_id: UUID, **paging: Any) -> Page[Dataset]:
    """List a dataset's versions, the newest first, with who changed what."""
    first_id = Dataset.get(context.session, dataset_id).first_id
    conditions = (Dataset.first_id == first_id, Dataset.selection.is_(None))
    return page(context.session, Dataset, *conditions, newest_first=True, **paging)


@operation(
    "GET /api/datasets/{dataset_id}/changes", request=PageQuerySchema, reply=CaseChangePageSchema
)
def list_dataset_changes(
    context: Context, dataset_id: UUID, limit: int, cursor: str | None
) -> Page[CaseChange]:
    """List the cases that this version changed, as they were before and after.

    Holdout cases are listed for an admin key only.
    """
    dataset = Dataset.get(context.session, dataset_id)
    numbers = changed_cases(context.session, dataset, context.caller.sees_holdout)
    shown = page_at(numbers, int(cursor or 0), limit)
    return Page(changes_in(context.session, dataset, shown.items), shown.next_cursor)


@operation("POST /api/datasets/{dataset_id}/restore", reply=DatasetSchema, status=201)
def restore_dataset(context: Context, dataset_id: UUID) -> Dataset:
    """Make this version's cases the newest again, also where the dataset was deleted."""
    dataset = Dataset.get(context.session, dataset_id)
    whole = version_of(context.session, dataset, dataset.version)
    return restore_version(context.session, whole, context.caller.name)


@operation("POST /api/datasets/{dataset_id}/rename", request=DatasetNameSchema, reply=DatasetSchema)
def rename_dataset(context: Context, dataset_id: UUID, name: str) -> Dataset:
    """Rename a dataset in all its versions. A change of its file still makes its next version."""
    return rename(context.session, Dataset.get(context.session, dataset_id), name.strip())


@operation("POST /api/datasets/{dataset_id}/delete", reply=DatasetSchema)
def delete_dataset(context: Context, dataset_id: UUID) -> Dataset:
    """Delete a dataset, so that it is not listed and no Go takes it.

    Its cases stay stored for the tasks that used them, and its holdout keeps its count of uses.
    Restoring a version brings it back.
    """
    return delete(context.session, Dataset.get(context.session, dataset_id))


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
