"""Makes datasets of cases from files, traces and the model. A changed file makes a new version."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from fnmatch import fnmatchcase
from itertools import count
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.text import as_text, counted, digest, first_of, normalise, storable
from app.domain.datasets.corrections import merge
from app.domain.datasets.models import Case, CaseSource, Dataset, NewCase, Split, TraceDraw
from app.domain.datasets.splits import fingerprint
from app.domain.datasets.store import (
    all_cases,
    first_version,
    newest,
    newest_in_use,
    next_version,
    store_version,
)
from app.domain.projects import Project, ProjectSource
from app.integrations.case_files import (
    DETAILS,
    CaseFile,
    CaseRow,
    ColumnChoice,
    FindFiles,
    read_case_file,
)
from app.integrations.git import blob_id

# So many may differ between two states of a file, however small it is.
_FEW_ANSWERS = 5


def store_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    cases: Sequence[NewCase],
    notes: Sequence[str] = (),
    *,
    author: str | None = None,
    draw: TraceDraw | None = None,
    placed: Sequence[Split | None] = (),
) -> Dataset:
    """Store cases from traces or the model as a dataset, under a name that no other has.

    The same cases again give the newest version of the same dataset.
    """
    content = _digest(cases)
    if draw and draw.issue_id:
        content = digest([content, str(draw.issue_id)])
    Project.get(session, project_id, lock=True)
    if known := _with_digest(session, project_id, content):
        return newest(session, known)
    taken = set(
        session.scalars(select(Dataset.name).filter_by(project_id=project_id, is_newest=True))
    )
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    dataset = first_version(
        project_id,
        next(each for each in names if each not in taken),
        digest=content,
        blob=content,
        draw=draw,
        file_names=[],
        notes=list(notes),
        author=author,
        summary=f"Took {counted(len(cases), 'case')} from {'traces' if draw else 'the model'}.",
    )
    return store_version(session, dataset, cases, placed=placed)


def import_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    content: bytes,
    columns: ColumnChoice | None = None,
    find_files: FindFiles | None = None,
    *,
    author: str | None = None,
    into: Dataset | None = None,
) -> Dataset:
    """Store a case file, and return the newest version of its dataset.

    A changed file makes the next version of the dataset that it gave before, or of `into`. What
    people have corrected in that dataset stays.
    """
    file = read_case_file(content, name, columns, find_files)
    cases = [_case(row, f"{name}, {file.counted_in} {row.line}") for row in file.rows]
    name, blob = storable(name), blob_id(content)
    taken = ColumnChoice(**storable(vars(file.columns)))
    source: dict[str, Any] = {
        "digest": _digest(cases, blob),
        "blob": blob,
        "columns": taken,
        "author": author,
    }
    notes = _file_notes(name, file)
    Project.get(session, project_id, lock=True)
    known = into or _of_file(session, project_id, name, cases, blob, taken)
    if not (known := known or _with_digest(session, project_id, source["digest"])):
        dataset = first_version(project_id, name, **source, file_names=[name], notes=notes)
        dataset.summary = f"Read {counted(len(cases), 'case')} from {name}."
        return store_version(session, dataset, cases)
    current = newest_in_use(session, known, lock=True)
    current.file_names = list(dict.fromkeys([*current.file_names, name]))
    if current.digest == source["digest"]:
        current.columns = current.columns or taken
        return current
    if find_files and current.replaced_digest == source["digest"]:
        return current
    source["replaced_digest"] = (current.replaced_digest or current.digest) if into else None
    earlier = all_cases(session, current)
    merged = merge(cases, [NewCase.like(case) for case in earlier], current.corrections)
    dataset = next_version(current, **source, corrections=merged.corrections)
    dataset.summary = f"Read {counted(len(cases), 'case')} from {name}."
    dataset.notes = [*notes, *merged.notes(name, dataset.version)]
    return store_version(session, dataset, merged.cases, earlier)


def _of_file(
    session: Session,
    project_id: UUID,
    name: str,
    cases: Sequence[NewCase],
    blob: str,
    columns: ColumnChoice,
) -> Dataset | None:
    """Return the dataset that an earlier state of a file gave. Another file may have its name."""
    listed = select(Dataset).filter_by(project_id=project_id, is_newest=True)
    namesakes = [
        each
        for each in session.scalars(listed.order_by(Dataset.position.desc()))
        if any(_is_same_file(name, other) for other in each.file_names)
        and not _has_other_answers(each, blob, columns)
    ]
    answers = {fingerprint(case.input): case.expected for case in cases} if namesakes else {}
    namesakes.sort(key=lambda it: (name not in it.file_names, it.blob != blob))
    return next((each for each in namesakes if _is_earlier_state(session, each, answers)), None)


def _is_earlier_state(session: Session, dataset: Dataset, answers: dict[str, Any]) -> bool:
    """Return whether a dataset has some of a file's inputs, and mostly the same answers to them."""
    is_from_here = Case.model_labelled | Case.accepted_by.is_not(None)
    own = select(Case.fingerprint, Case.expected, is_from_here).filter_by(dataset_id=dataset.id)
    given = {mark: None if is_own else it for mark, it, is_own in session.execute(own)}
    given |= dict.fromkeys(each.fingerprint for each in dataset.corrections)
    shared = [(given[mark], answers[mark]) for mark in given.keys() & answers.keys()]
    differing = sum(None not in pair and pair[0] != pair[1] for pair in shared)
    return bool(shared) and differing <= max(len(shared) / 2, _FEW_ANSWERS)


def _is_same_file(one: str, other: str) -> bool:
    """Return whether two names may mean one file. An upload's name has no folder."""
    return one in (other, other.rpartition("/")[2]) or other == one.rpartition("/")[2]


def _has_other_answers(dataset: Dataset, blob: str, columns: ColumnChoice) -> bool:
    """Return whether the dataset took its answers from another column, as for another agent."""
    if dataset.columns is None:
        return False
    own, other = dataset.columns.expected, columns.expected
    if own and other:
        return set(own.split(",")).isdisjoint(other.split(","))
    return own != other and dataset.blob == blob


def _with_digest(session: Session, project_id: UUID, content: str) -> Dataset | None:
    in_use = select(Dataset.first_id).filter_by(project_id=project_id, is_newest=True)
    same = select(Dataset).where(Dataset.digest == content, Dataset.first_id.in_(in_use))
    return session.scalar(same.order_by(Dataset.position.desc()).limit(1))


def _digest(cases: Sequence[NewCase], blob: str | None = None) -> str:
    return digest([blob, [_identity(case, is_from_file=bool(blob)) for case in cases]])


def _identity(case: NewCase, is_from_file: bool) -> Json:
    """Return what makes a case this one. Absent details are left out, as stored digests have it."""
    optional = (*DETAILS, "recorded_requests", "part", "number", "edited_by", "former_fingerprints")
    given = {key: it for key, it in vars(case).items() if it is not None or key not in optional}
    if case.recorded_requests:
        given["recorded_requests"] = asdict(case.recorded_requests)
    # A file's name, which its origins repeat, does not make other cases of it.
    return given | {"origin": not is_from_file and case.origin}


def project_files(source: ProjectSource) -> FindFiles:
    """Return the way for a case file to reach others. Only committed files are found."""

    def find(pattern: str) -> dict[str, bytes]:
        paths = sorted(path for path in source.paths if _fits(path, pattern))
        return {path: source.read(path) or b"" for path in paths}

    return find


def _fits(path: str, pattern: str) -> bool:
    """Return whether a path matches. `*` stays within a folder, and `**/` spans any number."""
    if "**" in pattern:
        return fnmatchcase(path, pattern.replace("**/", "*"))
    return path == pattern or (path.count("/") == pattern.count("/") and fnmatchcase(path, pattern))


def _case(row: CaseRow, place: str) -> NewCase:
    """Return a row's case. An export keeps its origins, so a model's label stays marked."""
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


def _file_notes(name: str, file: CaseFile) -> list[str]:
    """Return notes on a file. They name lines and quote nothing, which could be the holdout."""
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
