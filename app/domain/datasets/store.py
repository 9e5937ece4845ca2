"""Stores the versions of datasets, each case in its split, and reads their cases back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import insert, select, update
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.database import allow_long_pauses
from app.core.errors import Conflict, InvalidInput
from app.core.text import counted, storable
from app.domain.datasets.models import EVALUATORS, Case, Dataset, NewCase, Split
from app.domain.datasets.splits import (
    Groupable,
    earlier_versions,
    fingerprint,
    most_exposed,
    splits,
    units,
)
from app.domain.projects import Project
from app.integrations.case_files import DETAILS, MOST_CASES

# What a person may change of a case.
EDITABLE = ("input", "expected", *DETAILS, "group")
_COMPARED = (*EDITABLE, "accepted_by", "model_labelled")
_INHERITED = (
    "project_id", "name", "first_id", "last_number", "corrections",
    "digest", "replaced_digest", "blob", "columns", "draw", "paths", "file_names",
)  # fmt: skip
_IS_SEARCHED = Case.dataset_id.in_(select(EVALUATORS.c.dataset_id))


def newest(session: Session, dataset: Dataset, *, lock: bool = False) -> Dataset:
    """Return a dataset's last version, also if it is deleted. `lock` keeps it the last."""
    if lock:
        Project.get(session, dataset.project_id, lock=True)
        allow_long_pauses(session)
    versions = select(Dataset).filter_by(first_id=dataset.first_id, selection=None)
    query = versions.order_by(Dataset.version.desc()).limit(1)
    return session.scalars(query.execution_options(populate_existing=lock)).one()


def is_deleted(session: Session, dataset: Dataset) -> bool:
    """Return whether the dataset that this is a version of has been deleted."""
    return not newest(session, dataset).is_newest


def newest_in_use(session: Session, dataset: Dataset, *, lock: bool = False) -> Dataset:
    """Return a dataset's newest version. Raises Conflict if the dataset has been deleted."""
    if not (current := newest(session, dataset, lock=lock)).is_newest:
        raise Conflict(f"The dataset {current.name} has been deleted. Restore it first.")
    return current


def first_version(project_id: UUID, name: str, **source: Any) -> Dataset:
    """Return an unsaved dataset. `source` has the fields that say where its cases come from."""
    own_id = uuid4()
    return Dataset(
        id=own_id,
        project_id=project_id,
        name=storable(name),
        first_id=own_id,
        version=1,
        is_newest=True,
        last_number=0,
        corrections=[],
        **source,
    )


def next_version(dataset: Dataset, **changes: Any) -> Dataset:
    """Return the unsaved version after this one, with the same source but for `changes`."""
    kept = {name: getattr(dataset, name) for name in _INHERITED}
    # Notes on labels are made anew for each version.
    notes = [note for note in dataset.notes if note not in _label_notes(dataset)]
    new = {"version": dataset.version + 1, "is_newest": True, "notes": notes}
    return Dataset(**kept | new | changes)


def set_name(dataset: Dataset, name: str) -> None:
    """Give one version another name, also in its notes on labels."""
    of_labels = _label_notes(dataset)
    dataset.name = storable(name)
    dataset.notes = [*(it for it in dataset.notes if it not in of_labels), *_label_notes(dataset)]


def store_version(
    session: Session,
    dataset: Dataset,
    cases: Sequence[NewCase],
    earlier: Sequence[Case] = (),
    placed: Sequence[Split | None] = (),
    *,
    is_edit: bool = False,
) -> Dataset:
    """Store an unsaved version with its cases. The caller has locked the project.

    `earlier` are the cases of the version before, whose splits an edit keeps. `placed` gives cases
    a split in place of their hash's. One that they were seen in still wins.
    """
    if len(cases) > MOST_CASES:
        raise InvalidInput(f"That makes over {MOST_CASES:,} cases, the most that a dataset holds.")
    fingerprints = [fingerprint(case.input) for case in cases]
    own: dict[int | None, Split] = {case.number: case.split for case in earlier}
    kept = [own.get(case.number) if is_edit or case.edited_by else None for case in cases]
    stored = {} if all(kept) else _stored_splits(session, dataset.project_id)
    before: list[Split | None] = []
    for at, (case, mark) in enumerate(zip(cases, fingerprints, strict=True)):
        seen = [kept[at] or stored.get((mark, case.group)), placed[at] if placed else None]
        before.append(most_exposed(filter(None, seen)) if any(seen) else None)
    case_units, case_splits, moved = _place(session, cases, fingerprints, before)
    cases = _numbered(dataset, cases)
    dataset.changed = changed_numbers(earlier, cases) if earlier else []
    _count(dataset, cases, case_splits)
    dataset.notes = [*dataset.notes, *_moved_note(dataset, moved), *_label_notes(dataset)]
    if dataset.is_newest:
        older = update(Dataset).filter_by(first_id=dataset.first_id, is_newest=True)
        session.execute(older.values(is_newest=False))
    session.add(dataset)
    session.flush()
    with_places = zip(cases, fingerprints, case_units, case_splits, strict=True)
    rows = [
        storable(vars(case))
        | {"dataset_id": dataset.id, "fingerprint": mark, "unit": unit, "split": split}
        for case, mark, unit, split in with_places
    ]
    session.execute(insert(Case).execution_options(render_nulls=True), rows)
    return dataset


def changed_numbers(earlier: Sequence[Case], cases: Sequence[NewCase]) -> list[int]:
    """Return the numbers of the cases that were added, removed or changed."""
    old, new = (
        {case.number or 0: [getattr(case, name) for name in _COMPARED] for case in side}
        for side in (earlier, cases)
    )
    return sorted(number for number in old | new if old.get(number) != new.get(number))


def _numbered(dataset: Dataset, cases: Sequence[NewCase]) -> list[NewCase]:
    numbered = []
    for case in cases:
        if case.number is None:
            dataset.last_number += 1
        numbered.append(case if case.number else replace(case, number=dataset.last_number))
    return numbered


def _count(dataset: Dataset, cases: Sequence[NewCase], case_splits: Sequence[Split]) -> None:
    has_labels = any(case.has_label for case in cases)
    dataset.case_count, dataset.split_counts = len(cases), _counts(case_splits)
    dataset.labelled_count = sum(case.is_answered for case in cases) if has_labels else 0
    dataset.is_labelled = dataset.labelled_count == len(cases)
    dataset.model_labelled = sum(case.model_labelled for case in cases)


def regroup(session: Session, dataset: Dataset) -> bool:
    """Bring a stored dataset's units and splits up to date, and return whether any changed.

    It may have been stored without near-duplicates as groups, or before another dataset with the
    same cases was searched. No case moves into the holdout.
    """
    Project.get(session, dataset.project_id, lock=True)
    columns = (Case.id, Case.input, Case.expected, Case.group, Case.fingerprint)
    of_dataset = select(*columns, Case.unit, Case.split).where(Case.dataset_id == dataset.id)
    cases = session.execute(of_dataset).all()
    fingerprints, before = [case.fingerprint for case in cases], [case.split for case in cases]
    case_units, case_splits, _ = _place(session, cases, fingerprints, before)
    changes = [
        {"id": case.id, "unit": unit, "split": split}
        for case, unit, split in zip(cases, case_units, case_splits, strict=True)
        if (case.unit, case.split) != (unit, split)
    ]
    if changes:
        session.execute(update(Case), changes)
        moved = sum(old is not new for old, new in zip(before, case_splits, strict=True))
        dataset.split_counts = _counts(case_splits)
        dataset.notes = [*dataset.notes, *_moved_note(dataset, moved)]
    return bool(changes)


def searched_inputs(session: Session) -> dict[str, Any]:
    """Return the input of every case that any project has searched, by its fingerprint."""
    inputs = select(Case.fingerprint, Case.input).where(_IS_SEARCHED)
    return dict(session.execute(inputs.ext(distinct_on(Case.fingerprint))).all())


def _place(
    session: Session,
    cases: Sequence[Groupable],
    fingerprints: Sequence[str],
    stored: Sequence[Split | None],
) -> tuple[list[str], list[Split], int]:
    """Return the units, the splits, and how many cases left the split that they had before."""
    searched: dict[str, list[Split]] = defaultdict(list)
    known = select(Case.fingerprint, Case.split).where(_IS_SEARCHED).distinct()
    for mark, split in session.execute(known):
        searched[mark].append(split)
    inputs = {mark: case.input for case, mark in zip(cases, fingerprints, strict=True)}
    versions = earlier_versions(inputs, searched_inputs(session))
    before: list[Split | None] = []
    for mark, own in zip(fingerprints, stored, strict=True):
        seen = [split for version in versions.get(mark, ()) for split in searched[version]]
        seen += [own] if own else []
        before.append(most_exposed(seen) if seen else None)
    case_units = units(cases, fingerprints)
    case_splits = splits(case_units, before)
    moved = sum(old not in (None, new) for old, new in zip(before, case_splits, strict=True))
    return case_units, case_splits, moved


def _stored_splits(session: Session, project_id: UUID) -> dict[tuple[str, str | None], Split]:
    """Return the project's splits by fingerprint and group. Until a search, groups may change."""
    of_project = select(Case.fingerprint, Case.group, Case.split).join(Dataset).distinct()
    case_splits: dict[tuple[str, str | None], Split] = {}
    for mark, group, split in session.execute(of_project.where(Dataset.project_id == project_id)):
        case_splits[mark, group] = most_exposed([split, case_splits.get((mark, group), split)])
    return case_splits


def _counts(case_splits: Sequence[Split]) -> dict[Split, int]:
    return {split: case_splits.count(split) for split in Split}


def _moved_note(dataset: Dataset, moved: int) -> list[str]:
    note = (
        f"{dataset.name} has {counted(moved, 'case')} in one group with, or nearly the same as, "
        "others that a person or an earlier search has seen. They moved to the split of those."
    )
    return [note] if moved else []


def _label_notes(dataset: Dataset) -> list[str]:
    notes = []
    if not dataset.labelled_count:
        notes.append(f'The dataset "{dataset.name}" has no expected answers.')
    elif not dataset.is_labelled:
        notes.append(
            f"{dataset.name} has expected answers for {dataset.labelled_count:,} of its "
            f"{counted(dataset.case_count, 'case')}."
        )
    if dataset.model_labelled:
        notes.append(
            f"{dataset.name} has {counted(dataset.model_labelled, 'model-labelled case')}. A score "
            "on them is agreement with that model, until a person accepts its answers."
        )
    return notes


def cases_of(
    session: Session, dataset_id: UUID, split: Split, limit: int | None = None
) -> list[Case]:
    """Return a split's cases in hash order, so that any first few are a fair sample."""
    cases = select(Case).where(Case.dataset_id == dataset_id, Case.split == split)
    return list(session.scalars(cases.order_by(Case.unit, Case.position).limit(limit)))


def all_cases(session: Session, dataset: Dataset) -> list[Case]:
    """Return a dataset's cases in the order in which they were stored."""
    of_dataset = select(Case).where(Case.dataset_id == dataset.id)
    return list(session.scalars(of_dataset.order_by(Case.position)))
