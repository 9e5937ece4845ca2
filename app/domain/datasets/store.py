"""Stores case files as datasets, and reads their splits."""

from collections import defaultdict
from fnmatch import fnmatchcase
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.text import as_text, counted, first_of, normalise
from app.domain.datasets.models import Case, CaseSource, Dataset, Split
from app.domain.datasets.new_cases import NewCase, store_dataset
from app.domain.projects import ProjectSource
from app.integrations.case_files import (
    DETAILS,
    CaseFile,
    CaseRow,
    ColumnChoice,
    FindFiles,
    read_case_file,
)
from app.integrations.git import blob_id


def import_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    content: bytes,
    columns: ColumnChoice | None = None,
    find_files: FindFiles | None = None,
) -> Dataset:
    """The same file again gives the same dataset."""
    file = read_case_file(content, name, columns, find_files)
    cases = [_case(row, f"{name}, {file.counted_in} {row.line}") for row in file.rows]
    notes = _notes(name, file)
    return store_dataset(session, project_id, name, cases, notes, blob_id(content), file.columns)


def project_files(source: ProjectSource) -> FindFiles:
    """Return the way for a case file to reach others. Only committed files are found."""

    def find(pattern: str) -> dict[str, bytes]:
        paths = sorted(path for path in source.paths if _fits(path, pattern))
        return {path: source.read(path) or b"" for path in paths}

    return find


def _fits(path: str, pattern: str) -> bool:
    """A `*` stays within a folder, and `**/` stands for any number of folders."""
    if "**" in pattern:
        return fnmatchcase(path, pattern.replace("**/", "*"))
    return path == pattern or (path.count("/") == pattern.count("/") and fnmatchcase(path, pattern))


def cases_of(
    session: Session, dataset_id: UUID, split: Split, limit: int | None = None
) -> list[Case]:
    """In hash order, so that any first few are a fair sample, however the file was sorted."""
    cases = select(Case).where(Case.dataset_id == dataset_id, Case.split == split)
    return list(session.scalars(cases.order_by(Case.unit, Case.position).limit(limit)))


def _case(row: CaseRow, place: str) -> NewCase:
    """An export keeps its origins, so that no model's label comes back as a person's."""
    told = row.exported
    source = told.get("source")
    return NewCase(
        row.input,
        row.expected,
        CaseSource(source) if source in list(CaseSource) else CaseSource.FILE,
        as_text(told.get("origin") or place),
        row.group,
        model_labelled=as_text(told.get("model_labelled")).strip().lower() in ("yes", "true"),
        production_answer=told.get("production_answer"),
        **{name: getattr(row, name) for name in DETAILS},
    )


def _notes(name: str, file: CaseFile) -> list[str]:
    """They name lines and quote nothing, since any of them may be in the holdout."""
    notes = list(file.remarks)
    if lines := file.incomplete_lines:
        notes.append(
            f"{name} has {counted(len(lines), 'row')} without an input or an expected answer, "
            f"which Ratchet left out ({file.counted_in} {first_of(lines, 10)})."
        )
    if lines := _oddly_spelled(file):
        notes.append(
            f"{name} spells an expected answer otherwise than its other rows do "
            f"({file.counted_in} {first_of(lines, 10)}). The exact scorer tells the spellings "
            "apart."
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
