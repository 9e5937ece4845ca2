"""Stores case files as datasets, and reads their splits."""

from collections import Counter, defaultdict
from uuid import UUID

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.core.text import counted, normalise, storable
from app.domain.evaluation.models import Case, Dataset, Evaluator, Split
from app.domain.evaluation.splits import fingerprint, most_exposed, splits, units
from app.domain.projects.models import Project
from app.integrations.case_files.reader import CaseFile, read_case_file
from app.integrations.mirror import blob_id


def import_dataset(session: Session, project_id: UUID, name: str, content: bytes) -> Dataset:
    """The same file again gives the same dataset."""
    name, blob = storable(name), blob_id(content)
    file = read_case_file(content, name)
    Project.get(session, project_id, lock=True)
    same = select(Dataset).where(Dataset.project_id == project_id, Dataset.blob == blob)
    if known := session.scalar(same):
        return known
    fingerprints = [fingerprint(row.input) for row in file.rows]
    case_units = units(fingerprints, [row.group for row in file.rows])
    searched = _searched_cases(session, project_id)
    sides = splits(fingerprints, case_units, searched)
    moved = sum(
        searched.get(case, side) is not side for case, side in zip(fingerprints, sides, strict=True)
    )
    counts = Counter(sides)
    dataset = Dataset(
        project_id=project_id,
        name=name,
        blob=blob,
        case_count=len(file.rows),
        split_counts={split.value: counts[split] for split in Split},
        notes=_notes(name, file, moved),
    )
    session.add(dataset)
    session.flush()
    session.execute(
        insert(Case),
        [
            {
                "dataset_id": dataset.id,
                "input": row.input,
                "expected": row.expected,
                "origin": f"{name}, line {row.line}",
                "fingerprint": case,
                "unit": unit,
                "split": side,
            }
            for row, case, unit, side in zip(
                file.rows, fingerprints, case_units, sides, strict=True
            )
        ],
    )
    return dataset


def cases_of(
    session: Session, dataset_id: UUID, split: Split, limit: int | None = None
) -> list[Case]:
    """In hash order, so that any first few are a fair sample, however the file was sorted."""
    cases = select(Case).where(Case.dataset_id == dataset_id, Case.split == split)
    return list(session.scalars(cases.order_by(Case.unit, Case.position).limit(limit)))


def _searched_cases(session: Session, project_id: UUID) -> dict[str, Split]:
    used = select(Evaluator.dataset_id).join(Dataset).where(Dataset.project_id == project_id)
    sides: dict[str, Split] = {}
    for case, side in session.execute(
        select(Case.fingerprint, Case.split).where(Case.dataset_id.in_(used)).distinct()
    ):
        sides[case] = most_exposed([side, sides.get(case, side)])
    return sides


def _notes(name: str, file: CaseFile, moved: int) -> list[str]:
    """They name lines and quote nothing, since any of them may be in the holdout."""
    notes = list(file.remarks)
    if moved:
        notes.append(
            f"{name} groups {counted(moved, 'case')} with others that an earlier search has seen, "
            "so they moved to the side of those."
        )
    if lines := file.incomplete_lines:
        notes.append(
            f"{name} has {counted(len(lines), 'row')} without an input or an expected answer, "
            f"which Ratchet left out (line {_listed(lines)})."
        )
    if lines := _oddly_spelled(file):
        notes.append(
            f"{name} spells an expected answer otherwise than its other rows do (line "
            f"{_listed(lines)}). The exact scorer tells the spellings apart."
        )
    return notes


def _oddly_spelled(file: CaseFile) -> list[int]:
    spellings: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in file.rows:
        if isinstance(row.expected, str):
            spellings[normalise(row.expected).rstrip(".")][row.expected.strip()].append(row.line)
    return sorted(
        line
        for variants in spellings.values()
        for lines in sorted(variants.values(), key=len, reverse=True)[1:]
        for line in lines
    )


def _listed(lines: list[int]) -> str:
    return ", ".join(map(str, lines[:10])) + (", …" if lines[10:] else "")
