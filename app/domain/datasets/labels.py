"""A person accepts answers as right. Datasets never change, so that makes a new one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.text import as_text
from app.domain.datasets.models import Case, Dataset
from app.domain.datasets.new_cases import NewCase, store_dataset
from app.integrations.case_files import EQUALS, Assertion


def all_cases(session: Session, dataset: Dataset) -> list[Case]:
    of_dataset = select(Case).where(Case.dataset_id == dataset.id)
    return list(session.scalars(of_dataset.order_by(Case.position)))


def accept_labels(
    session: Session,
    dataset: Dataset,
    labels: Mapping[UUID, Any] | None,
    actor: str,
    add_to: Dataset | None,
) -> Dataset:
    """A label of None accepts the answer that the case shows. Without `labels`, all are."""
    cases = {case.id: case for case in all_cases(session, dataset)}
    if labels is None:
        labels = {case.id: None for case in cases.values() if case.shown_answer is not None}
    if not labels:
        raise InvalidInput(f"{dataset.name} shows no answer to accept. Give `labels`.")
    if unknown := labels.keys() - cases.keys():
        raise InvalidInput(f"{dataset.name} has no case with the id {min(unknown)}.")
    chosen = [case for case in cases.values() if case.id in labels]
    base = add_to or (dataset if dataset.is_labelled else None)
    if base and (base.project_id != dataset.project_id or not base.is_labelled):
        raise InvalidInput("`add_to` must be a dataset of the same project that has labels.")
    replaced = {case.fingerprint for case in chosen}
    kept = all_cases(session, base) if base else []
    merged = [NewCase.like(case) for case in kept if case.fingerprint not in replaced]
    merged += [_accepted(case, labels[case.id], actor) for case in chosen]
    name = f"{(base or dataset).name.removesuffix(', reviewed')}, reviewed"
    return store_dataset(
        session, dataset.project_id, name, merged, columns=(base or dataset).columns
    )


def _accepted(case: Case, label: Any, actor: str) -> NewCase:
    expected = case.shown_answer if label is None else label
    if expected is None or not as_text(expected).strip():
        raise InvalidInput(f"The case {case.id} has no answer to accept. Give its `expected`.")
    accepted = replace(NewCase.like(case), model_labelled=False, accepted_by=actor)
    if expected == case.expected:
        return accepted
    # A correction replaces the answers that the case had.
    assertions = [
        Assertion(type=EQUALS, value=expected) if each["type"] == EQUALS else each
        for each in case.assertions or []
    ]
    return replace(accepted, expected=expected, also_accepted=None, assertions=assertions or None)
