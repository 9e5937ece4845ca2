"""Stores cases from any source as a dataset, each on its side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self
from uuid import UUID

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.text import counted, digest, storable
from app.domain.evaluation.models import Case, CaseSource, Dataset, Evaluator, Split
from app.domain.evaluation.splits import fingerprint, most_exposed, splits, units
from app.domain.projects.models import Project
from app.integrations.case_files.limits import MOST_CASES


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
) -> Dataset:
    """The same cases again give the same dataset."""
    if len(cases) > MOST_CASES:
        raise InvalidInput(f"That makes over {MOST_CASES:,} cases, the most that a dataset holds.")
    # A file's name, which its origins repeat, does not make other cases of it.
    content = digest([blob, [{**vars(case), "origin": not blob and case.origin} for case in cases]])
    Project.get(session, project_id, lock=True)
    same = select(Dataset).where(Dataset.project_id == project_id, Dataset.digest == content)
    if known := session.scalar(same):
        return known
    fingerprints = [fingerprint(case.input) for case in cases]
    case_units = units(fingerprints, [case.group for case in cases])
    searched = _searched_cases(session, project_id)
    sides = splits(fingerprints, case_units, searched)
    moved = sum(
        searched.get(case, side) is not side for case, side in zip(fingerprints, sides, strict=True)
    )
    counts, name = Counter(sides), storable(name)
    dataset = Dataset(
        project_id=project_id,
        name=name,
        digest=content,
        blob=blob or content,
        case_count=len(cases),
        split_counts={split.value: counts[split] for split in Split},
        is_labelled=all(case.expected is not None for case in cases),
        model_labelled=sum(case.model_labelled for case in cases),
    )
    dataset.notes = [*notes, *_notes(dataset, moved)]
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


def _searched_cases(session: Session, project_id: UUID) -> dict[str, Split]:
    used = select(Evaluator.dataset_id).join(Dataset).where(Dataset.project_id == project_id)
    sides: dict[str, Split] = {}
    for case, side in session.execute(
        select(Case.fingerprint, Case.split).where(Case.dataset_id.in_(used)).distinct()
    ):
        sides[case] = most_exposed([side, sides.get(case, side)])
    return sides


def _notes(dataset: Dataset, moved: int) -> list[str]:
    notes = []
    if moved:
        notes.append(
            f"{dataset.name} groups {counted(moved, 'case')} with others that an earlier search "
            "has seen, so they moved to the side of those."
        )
    if not dataset.is_labelled:
        notes.append(f"{dataset.name} has no expected answers.")
    if dataset.model_labelled:
        notes.append(
            f"{dataset.name} has {counted(dataset.model_labelled, 'model-labelled case')}. A score "
            "on them is agreement with that model, until a person accepts its answers."
        )
    return notes
