"""Stores cases from any source as a dataset, each on its side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self
from uuid import UUID

from sqlalchemy import insert, select, update
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import counted, digest, storable
from app.domain.datasets.models import Case, CaseSource, Dataset, Split
from app.domain.datasets.splits import (
    Groupable,
    earlier_versions,
    fingerprint,
    most_exposed,
    splits,
    units,
)
from app.domain.evaluation import Evaluator
from app.domain.projects import Project
from app.integrations.case_files import DETAILS, MOST_CASES, Assertion, ColumnChoice, ExpectedCall

_IS_SEARCHED = Case.dataset_id.in_(select(Evaluator.dataset_id))


@dataclass(frozen=True)
class NewCase:
    input: Any
    expected: Any
    source: CaseSource
    origin: str
    group: str | None = None
    model_labelled: bool = False
    trace_id: str | None = None
    production_answer: Any = None
    accepted_by: str | None = None
    also_accepted: list[Any] | None = None
    assertions: list[Assertion] | None = None
    turns: list[Any] | None = None
    user: str | None = None
    expected_tools: list[ExpectedCall] | None = None
    tool_results: Json | None = None

    @property
    def has_label(self) -> bool:
        return self.expected is not None or bool(self.assertions or self.expected_tools)

    @classmethod
    def like(cls, case: Case) -> Self:
        return cls(**{field.name: getattr(case, field.name) for field in fields(cls)})


def store_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    cases: Sequence[NewCase],
    notes: Sequence[str] = (),
    blob: str | None = None,
    columns: ColumnChoice | None = None,
) -> Dataset:
    """The same cases again give the same dataset."""
    if len(cases) > MOST_CASES:
        raise InvalidInput(f"That makes over {MOST_CASES:,} cases, the most that a dataset holds.")
    columns = columns and ColumnChoice(**storable(vars(columns)))
    content = digest([blob, [_identity(case, is_from_file=bool(blob)) for case in cases]])
    Project.get(session, project_id, lock=True)
    same = select(Dataset).where(Dataset.project_id == project_id, Dataset.digest == content)
    if known := session.scalar(same):
        known.columns = known.columns or columns
        return known
    fingerprints = [fingerprint(case.input) for case in cases]
    stored = _stored_splits(session, project_id)
    before = [
        stored.get((mark, case.group)) for case, mark in zip(cases, fingerprints, strict=True)
    ]
    case_units, sides, moved = _place(session, cases, fingerprints, before)
    name = storable(name)
    dataset = Dataset(
        project_id=project_id,
        name=name,
        digest=content,
        blob=blob or content,
        case_count=len(cases),
        split_counts=_counts(sides),
        columns=columns,
        is_labelled=any(case.has_label for case in cases)
        and all(case.has_label or case.expected_tools == [] for case in cases),
        model_labelled=sum(case.model_labelled for case in cases),
    )
    dataset.notes = [*notes, *_moved_note(dataset, moved), *_notes(dataset, cases)]
    session.add(dataset)
    session.flush()
    placed = zip(cases, fingerprints, case_units, sides, strict=True)
    rows = [
        storable(vars(case))
        | {"dataset_id": dataset.id, "fingerprint": mark, "unit": unit, "split": side}
        for case, mark, unit, side in placed
    ]
    session.execute(insert(Case).execution_options(render_nulls=True), rows)
    return dataset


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
    case_units, sides, _ = _place(session, cases, fingerprints, before)
    changes = [
        {"id": case.id, "unit": unit, "split": side}
        for case, unit, side in zip(cases, case_units, sides, strict=True)
        if (case.unit, case.split) != (unit, side)
    ]
    if changes:
        session.execute(update(Case), changes)
        moved = sum(old is not new for old, new in zip(before, sides, strict=True))
        dataset.split_counts = _counts(sides)
        dataset.notes = [*dataset.notes, *_moved_note(dataset, moved)]
    return bool(changes)


def searched_inputs(session: Session) -> dict[str, Any]:
    """Return the input of every case that any project has searched, by its fingerprint."""
    inputs = select(Case.fingerprint, Case.input).where(_IS_SEARCHED)
    return dict(session.execute(inputs.ext(distinct_on(Case.fingerprint))).all())


def _identity(case: NewCase, is_from_file: bool) -> Json:
    """Return what makes a case this one. Absent details are left out, as stored digests have it."""
    given = {key: it for key, it in vars(case).items() if it is not None or key not in DETAILS}
    # A file's name, which its origins repeat, does not make other cases of it.
    return given | {"origin": not is_from_file and case.origin}


def _place(
    session: Session,
    cases: Sequence[Groupable],
    fingerprints: Sequence[str],
    stored: Sequence[Split | None],
) -> tuple[list[str], list[Split], int]:
    """Return the units, the splits, and how many cases left the split that they had before."""
    searched: dict[str, list[Split]] = defaultdict(list)
    known = select(Case.fingerprint, Case.split).where(_IS_SEARCHED).distinct()
    for mark, side in session.execute(known):
        searched[mark].append(side)
    inputs = {mark: case.input for case, mark in zip(cases, fingerprints, strict=True)}
    versions = earlier_versions(inputs, searched_inputs(session))
    before: list[Split | None] = []
    for mark, own in zip(fingerprints, stored, strict=True):
        seen = [side for version in versions.get(mark, ()) for side in searched[version]]
        seen += [own] if own else []
        before.append(most_exposed(seen) if seen else None)
    case_units = units(cases, fingerprints)
    sides = splits(case_units, before)
    moved = sum(old not in (None, new) for old, new in zip(before, sides, strict=True))
    return case_units, sides, moved


def _stored_splits(session: Session, project_id: UUID) -> dict[tuple[str, str | None], Split]:
    """Return the project's splits by fingerprint and group. Until a search, groups may change."""
    of_project = select(Case.fingerprint, Case.group, Case.split).join(Dataset).distinct()
    sides: dict[tuple[str, str | None], Split] = {}
    for mark, group, side in session.execute(of_project.where(Dataset.project_id == project_id)):
        sides[mark, group] = most_exposed([side, sides.get((mark, group), side)])
    return sides


def _counts(sides: Sequence[Split]) -> dict[Split, int]:
    return {split: sides.count(split) for split in Split}


def _moved_note(dataset: Dataset, moved: int) -> list[str]:
    note = (
        f"{dataset.name} has {counted(moved, 'case')} in one group with, or nearly the same as, "
        "others that a person or an earlier search has seen. They moved to the split of those."
    )
    return [note] if moved else []


def _notes(dataset: Dataset, cases: Sequence[NewCase]) -> list[str]:
    notes = []
    if with_tools := sum(bool(case.expected_tools) for case in cases):
        notes.append(
            f"{dataset.name} has {counted(with_tools, 'case')} with expected tool calls. Ratchet "
            "keeps them, but scores only final answers."
        )
    if not dataset.is_labelled:
        notes.append(f"{dataset.name} has no expected answers.")
    if dataset.model_labelled:
        notes.append(
            f"{dataset.name} has {counted(dataset.model_labelled, 'model-labelled case')}. A score "
            "on them is agreement with that model, until a person accepts its answers."
        )
    return notes
