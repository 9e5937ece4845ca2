"""Chooses among a dataset's versions, and says what differs between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import NotFound
from app.core.text import counted
from app.domain.datasets.models import Case, CaseSelection, Dataset, NewCase, Split
from app.domain.datasets.store import (
    EDITABLE,
    all_cases,
    newest,
    next_version,
    store_version,
)
from app.domain.projects import Project


@dataclass(frozen=True)
class CaseChange:
    """A case before and after a version. None stands for a case that was added or removed."""

    number: int
    before: Case | None
    after: Case | None

    @property
    def changed_fields(self) -> list[str]:
        """The names of the fields that differ. It is empty if an answer was only accepted."""
        if not (self.before and self.after):
            return []
        return [it for it in EDITABLE if getattr(self.before, it) != getattr(self.after, it)]


def version_of(session: Session, dataset: Dataset, number: int) -> Dataset:
    """Return a dataset's version with this number. Raises NotFound."""
    query = select(Dataset).filter_by(first_id=dataset.first_id, version=number, selection=None)
    if found := session.scalar(query):
        return found
    raise NotFound(f"{dataset.name} has no version {number}.")


def with_corrections(session: Session, dataset: Dataset) -> Dataset:
    """Return the newest version that was made from the same upload as this one.

    A program that uploads a file twice and names the first upload gets that upload's cases, with
    their corrections, and not the cases of the second.
    """
    same = select(Dataset).filter_by(first_id=dataset.first_id, digest=dataset.digest)
    query = same.filter_by(selection=None).order_by(Dataset.version.desc())
    return session.scalars(query.limit(1)).one()


def selected(session: Session, dataset: Dataset, selection: CaseSelection) -> Dataset:
    """Return a part of a version, which is stored so that an evaluator can be frozen on it."""
    if selection is CaseSelection.LABELLED and dataset.labelled_count in (0, dataset.case_count):
        return dataset
    Project.get(session, dataset.project_id, lock=True)
    place = {"version": dataset.version, "selection": selection}
    if known := session.scalar(select(Dataset).filter_by(first_id=dataset.first_id, **place)):
        return known
    whole = version_of(session, dataset, dataset.version)
    pairs = [(NewCase.like(case), case.split) for case in all_cases(session, whole)]
    part = next_version(whole, **place, is_newest=False, corrections=[])
    part.author, part.summary = whole.author, whole.summary
    if selection is CaseSelection.LABELLED:
        pairs = [(case, split) for case, split in pairs if case.is_answered]
        left_out = counted(whole.case_count - len(pairs), "case")
        part.notes = [
            *part.notes,
            f"Left out: {left_out} of {whole.name} without an expected answer.",
        ]
    else:
        pairs = [
            (
                replace(case, expected=None, model_labelled=False) if case.model_labelled else case,
                split,
            )
            for case, split in pairs
        ]
    return store_version(session, part, [it for it, _ in pairs], placed=[it for _, it in pairs])


def version_notes(session: Session, dataset: Dataset) -> list[str]:
    """Return notes on the version that a task uses, and on corrections that it does not have."""
    notes, latest = [], newest(session, dataset)
    if not latest.is_newest:
        notes.append(f"The cases are those of {dataset.title}, a dataset that has been deleted.")
    elif latest.version > dataset.version:
        notes.append(
            f"The cases are version {dataset.version} of {dataset.name}. Its newest version is "
            f"{latest.version}."
        )
    elif dataset.version > 1:
        notes.append(f"The cases are version {dataset.version} of {dataset.name}, the newest.")
    edited = (
        select(Dataset.name, Case.fingerprint, Case.expected)
        .join(Case)
        .where(Dataset.project_id == dataset.project_id, Dataset.first_id != dataset.first_id)
        .where(Dataset.is_newest, Case.edited_by.is_not(None))
    )
    if elsewhere := session.execute(edited).all():
        answers = select(Case.fingerprint, Case.expected).filter_by(dataset_id=dataset.id)
        own = dict(session.execute(answers).all())
        names = [name for name, mark, expected in elsewhere if own.get(mark, expected) != expected]
        notes += [
            f"The dataset {name} has corrected answers for {counted(names.count(name), 'case')} "
            f"that {dataset.name} holds too. They do not apply here, since it is another dataset."
            for name in dict.fromkeys(names)
        ]
    return notes


def changed_cases(session: Session, dataset: Dataset, with_holdout: bool) -> list[int]:
    """Return the numbers of the cases that a version changed."""
    if with_holdout or not dataset.changed:
        return dataset.changed
    both = [dataset.id, version_of(session, dataset, dataset.version - 1).id]
    held = select(Case.number).where(Case.dataset_id.in_(both), Case.split == Split.HOLDOUT)
    return sorted(set(dataset.changed).difference(session.scalars(held)))


def changes_in(session: Session, dataset: Dataset, numbers: Sequence[int]) -> list[CaseChange]:
    """Return these cases as they were before a version, and as they are in it."""
    if not numbers:
        return []
    cases = select(Case).where(Case.number.in_(numbers))
    before, after = (
        {case.number: case for case in session.scalars(cases.filter_by(dataset_id=version.id))}
        for version in (version_of(session, dataset, dataset.version - 1), dataset)
    )
    return [CaseChange(number, before.get(number), after.get(number)) for number in numbers]
