"""Datasets of labelled cases."""

from typing import Any
from uuid import UUID

from app.domain.access.models import Scope
from app.domain.evaluation.datasets import import_dataset
from app.domain.evaluation.models import Case, Dataset, Split
from app.domain.projects.models import Project
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.datasets import (
    CaseFileSchema,
    CasePageSchema,
    CaseQuerySchema,
    DatasetPageSchema,
    DatasetSchema,
)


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
def add_dataset(context: Context, project_id: UUID, file: File) -> Dataset:
    """Import a file of cases.

    It needs the columns `input` and `expected`, or usual synonyms such as `text` and `label`.
    """
    return import_dataset(context.session, project_id, file.name, file.content)


@operation("GET /api/datasets/{dataset_id}/cases", request=CaseQuerySchema, reply=CasePageSchema)
def list_cases(context: Context, dataset_id: UUID, split: str | None, **paging: Any) -> Page[Case]:
    """List a dataset's cases.

    Holdout cases are listed for an admin key only, also on loopback.
    """
    conditions = [Case.dataset_id == Dataset.get(context.session, dataset_id).id]
    if split:
        conditions.append(Case.split == Split(split))
    if not context.caller.has_admin_key:
        if split == Split.HOLDOUT:
            raise context.caller.refusal(Scope.ADMIN)
        conditions.append(Case.split != Split.HOLDOUT)
    return page(context.session, Case, *conditions, **paging)
