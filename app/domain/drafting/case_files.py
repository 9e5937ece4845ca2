"""Finds the case files of a project, and imports the one that is chosen."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.datasets import import_dataset, project_files
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.projects import ProjectSource
from app.domain.tasks import Question
from app.integrations.case_files import (
    NO_COLUMN,
    AmbiguousColumns,
    ColumnChoice,
    UnsupportedCases,
    is_named_like_cases,
    likely_case_files,
    read_case_file,
)


@dataclass(frozen=True)
class ChosenCases:
    """The dataset that measures an agent, and where it came from."""

    # Empty while none has been found.
    dataset_id: str = ""
    # Where they came from, if Go chose them.
    origin: str | None = None
    file: str | None = None
    # The columns that a person chose.
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    # The unlabelled dataset to which the brain gave these labels.
    labels_of: str | None = None


@dataclass(frozen=True)
class StoredDataset:
    """The result of a step that stored cases."""

    id: str
    name: str | None = None


@dataclass(frozen=True)
class CasesOption:
    """A file or a dataset that may hold an agent's cases, as one answer to a question."""

    # A path in the project, or a dataset's id.
    answer: str
    meaning: str
    has_own_labels: bool
    # Whether it may be used without asking.
    is_sure: bool


def found_files(draft: EvaluatorDraft, named_by_others: set[str]) -> list[CasesOption]:
    """Return the project's files that look like cases for this agent."""
    options, included, find_files = [], set(), project_files(draft.source)
    for path in likely_case_files(draft.source.paths, draft.agent.path or ""):
        # A table that the agent's code names may be its knowledge, and no test of it.
        is_data = any(PurePosixPath(path).name in text for text in draft.code.values())
        is_sure = not is_data and path not in named_by_others
        try:
            content = draft.source.read(path) or b""
            file = read_case_file(content, path, find_files=find_files)
        except AmbiguousColumns as unclear:
            # Outside a table, unknown fields are most often settings.
            has_rivals = unclear.role == "expected" and NO_COLUMN not in unclear.candidates
            if has_rivals or (is_named_like_cases(path) and not path.endswith((".yaml", ".yml"))):
                options.append(CasesOption(path, "a file with unclear columns", True, is_sure))
        except UnsupportedCases:
            # Choosing it shows the refusal. Passed over, the brain's cases would take its place.
            options.append(CasesOption(path, "a file with something unsupported", True, is_sure))
        except InvalidInput:
            continue
        else:
            included.update(file.included)
            if (is_labelled := file.rows[0].has_label) or is_named_like_cases(path):
                meaning = f"a file of {counted(len(file.rows), 'case')}"
                options.append(CasesOption(path, meaning, is_labelled, is_sure))
    return [option for option in options if option.answer not in included]


def import_file(
    draft: EvaluatorDraft, session: Session, path: str, origin: str | None
) -> ChosenCases:
    """Store a file's cases as a dataset. Where its columns are unclear, a person chooses."""
    content = _read(draft.source, path)
    store = partial(import_dataset, session, draft.source.project_id, path, content)
    find_files = project_files(draft.source)
    is_same_file = draft.last is not None and draft.last.config.cases == path
    if is_same_file and (columns := draft.remembered.columns) and columns != ColumnChoice():
        with suppress(InvalidInput):
            dataset = store(columns, find_files)
            return ChosenCases(str(dataset.id), origin, path, columns)
    choice = ColumnChoice()
    while True:
        try:
            dataset = store(choice, find_files)
        except AmbiguousColumns as unclear:
            if getattr(choice, unclear.role):
                raise
            choices = dict.fromkeys(unclear.candidates, "")
            question = Question(f"column {unclear.role} of {path}", unclear.question, choices)
            choice = replace(choice, **{unclear.role: draft.task.ask(question)})
        else:
            return ChosenCases(str(dataset.id), origin, path, choice)


def _read(source: ProjectSource, path: str) -> bytes:
    """Return a file from the commit, or else from disk, since git often ignores case files."""
    try:
        committed = source.read(path)
    except InvalidInput:
        committed = None
    file = source.folder / Path(path).expanduser()
    try:
        if committed is None and not file.is_file():
            raise InvalidInput(f"There is no file {path}. Correct `cases` in {CONFIG_FILE}.")
        return file.read_bytes() if committed is None else committed
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
