"""Stores cases as datasets, from files and from accepted answers, and reads them back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from fnmatch import fnmatchcase
from typing import Any, Self
from uuid import UUID

from sqlalchemy import insert, select, update
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import as_text, counted, digest, first_of, normalise, storable
from app.domain.datasets.models import (
    EVALUATORS,
    Case,
    CasePart,
    CaseSource,
    Dataset,
    Split,
    TraceDraw,
)
from app.domain.datasets.recorded_requests import RecordedRequests
from app.domain.datasets.splits import (
    Groupable,
    earlier_versions,
    fingerprint,
    most_exposed,
    splits,
    units,
)
from app.domain.projects import Project, ProjectSource
from app.integrations.case_files import (
    DETAILS,
    EQUALS,
    MOST_CASES,
    Assertion,
    CaseFile,
    CaseRow,
    ColumnChoice,
    ExpectedCall,
    FindFiles,
    RecordedCall,
    read_case_file,
)
from app.integrations.git import blob_id

_IS_SEARCHED = Case.dataset_id.in_(select(EVALUATORS.c.dataset_id))


@dataclass(frozen=True)
class NewCase:
    """A case that is not stored yet. Its fields are those of `Case`."""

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
    recorded_calls: list[RecordedCall] | None = None
    tools_in_order: bool | None = None
    tags: list[str] | None = None
    recorded_requests: RecordedRequests | None = None
    part: CasePart | None = None

    @property
    def has_label(self) -> bool:
        """Whether anything is expected of the agent."""
        return self.expected is not None or bool(self.assertions or self.expected_tools)

    @classmethod
    def like(cls, case: Case) -> Self:
        """Return a copy of a stored case."""
        return cls(**{field.name: getattr(case, field.name) for field in fields(cls)})


def store_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    cases: Sequence[NewCase],
    notes: Sequence[str] = (),
    blob: str | None = None,
    columns: ColumnChoice | None = None,
    *,
    draw: TraceDraw | None = None,
    placed: Sequence[Split | None] = (),
) -> Dataset:
    """Store cases as a dataset, each in its split. The same cases again give the same dataset.

    `placed` gives cases a split in place of their hash's. One that they were seen in still wins.
    """
    if len(cases) > MOST_CASES:
        raise InvalidInput(f"That makes over {MOST_CASES:,} cases, the most that a dataset holds.")
    columns = columns and ColumnChoice(**storable(vars(columns)))
    content = digest([blob, [_identity(case, is_from_file=bool(blob)) for case in cases]])
    if draw and draw.issue_id:
        content = digest([content, str(draw.issue_id)])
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
    for at, split in enumerate(placed):
        if split:
            before[at] = most_exposed([split, before[at] or split])
    case_units, case_splits, moved = _place(session, cases, fingerprints, before)
    name = storable(name)
    dataset = Dataset(
        project_id=project_id,
        name=name,
        digest=content,
        blob=blob or content,
        case_count=len(cases),
        split_counts=_counts(case_splits),
        columns=columns,
        draw=draw,
        is_labelled=any(case.has_label for case in cases)
        and all(case.has_label or case.expected_tools == [] for case in cases),
        model_labelled=sum(case.model_labelled for case in cases),
    )
    dataset.notes = [*notes, *_moved_note(dataset, moved), *_dataset_notes(dataset, cases)]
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


def _identity(case: NewCase, is_from_file: bool) -> Json:
    """Return what makes a case this one. Absent details are left out, as stored digests have it."""
    optional = (*DETAILS, "recorded_requests", "part")
    given = {key: it for key, it in vars(case).items() if it is not None or key not in optional}
    if case.recorded_requests:
        given["recorded_requests"] = asdict(case.recorded_requests)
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


def _dataset_notes(dataset: Dataset, cases: Sequence[NewCase]) -> list[str]:
    notes = []
    if not dataset.is_labelled:
        notes.append(f'The dataset "{dataset.name}" has no expected answers.')
    if dataset.model_labelled:
        notes.append(
            f"{dataset.name} has {counted(dataset.model_labelled, 'model-labelled case')}. A score "
            "on them is agreement with that model, until a person accepts its answers."
        )
    return notes


def import_dataset(
    session: Session,
    project_id: UUID,
    name: str,
    content: bytes,
    columns: ColumnChoice | None = None,
    find_files: FindFiles | None = None,
) -> Dataset:
    """Store a case file as a dataset. The same file again gives the same dataset."""
    file = read_case_file(content, name, columns, find_files)
    cases = [_case(row, f"{name}, {file.counted_in} {row.line}") for row in file.rows]
    notes = _file_notes(name, file)
    return store_dataset(session, project_id, name, cases, notes, blob_id(content), file.columns)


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


def cases_of(
    session: Session, dataset_id: UUID, split: Split, limit: int | None = None
) -> list[Case]:
    """Return a split's cases in hash order, so that any first few are a fair sample."""
    cases = select(Case).where(Case.dataset_id == dataset_id, Case.split == split)
    return list(session.scalars(cases.order_by(Case.unit, Case.position).limit(limit)))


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


def all_cases(session: Session, dataset: Dataset) -> list[Case]:
    """Return a dataset's cases in the order in which they were stored."""
    of_dataset = select(Case).where(Case.dataset_id == dataset.id)
    return list(session.scalars(of_dataset.order_by(Case.position)))


def accept_labels(
    session: Session,
    dataset: Dataset,
    labels: Mapping[UUID, Any] | None,
    actor: str,
    add_to: Dataset | None,
) -> Dataset:
    """Store a new dataset in which a person has accepted answers as right.

    A label of None accepts the answer that the case shows. Without `labels`, all are accepted.
    """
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
