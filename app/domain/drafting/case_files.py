"""Case files: those that are named, and those that a repository happens to have."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.drafting.draft import Draft
from app.domain.evaluation.datasets import import_dataset
from app.domain.projects.sources import Source
from app.domain.tasks.questions import Question
from app.integrations.case_files.columns import AmbiguousColumns, ColumnChoice
from app.integrations.case_files.reader import read_case_file
from app.scanner.config import CONFIG_FILE
from app.scanner.needs import is_named_like_cases, likely_case_files


@dataclass(frozen=True)
class Cases:
    dataset_id: str
    # Where they came from, if Go chose them.
    origin: str | None = None
    file: str | None = None
    columns: Json = field(default_factory=dict)
    # The unlabelled dataset to which the brain gave these labels.
    labels_of: str | None = None


@dataclass(frozen=True)
class Option:
    # A path in the project, or a dataset's id.
    answer: str
    meaning: str
    has_own_labels: bool
    # Whether it may be used without asking.
    is_sure: bool


def found_files(draft: Draft, named_by_others: set[str]) -> list[Option]:
    options = []
    for path in likely_case_files(draft.source.paths, draft.subject.path or ""):
        # A table that the agent's code names may be its knowledge, and no test of it.
        is_data = any(PurePosixPath(path).name in text for text in draft.code.values())
        is_sure = not is_data and path not in named_by_others
        with suppress(InvalidInput):
            try:
                rows = read_case_file(draft.source.read(path) or b"", path).rows
            except AmbiguousColumns:
                if is_named_like_cases(path):
                    options.append(Option(path, "a file with unclear columns", True, is_sure))
                continue
            is_labelled = rows[0].expected is not None
            if is_labelled or is_named_like_cases(path):
                meaning = f"a file of {counted(len(rows), 'case')}"
                options.append(Option(path, meaning, is_labelled, is_sure))
    return options


def import_file(draft: Draft, session: Session, path: str, origin: str | None) -> Cases:
    content = _read(draft.source, path)
    is_same_file = draft.last is not None and draft.last.config["cases"] == path
    if is_same_file and (columns := draft.remembered("columns")):
        with suppress(InvalidInput):
            dataset = import_dataset(
                session, draft.source.project_id, path, content, ColumnChoice(**columns)
            )
            return Cases(str(dataset.id), origin, path, columns)
    choice = ColumnChoice()
    while True:
        try:
            dataset = import_dataset(session, draft.source.project_id, path, content, choice)
        except AmbiguousColumns as unclear:
            if getattr(choice, unclear.role):
                raise
            choices = dict.fromkeys(unclear.candidates, "")
            question = Question(f"column {unclear.role} of {path}", unclear.question, choices)
            choice = replace(choice, **{unclear.role: draft.task.ask(question)})
        else:
            chosen = {role: name for role, name in asdict(choice).items() if name}
            return Cases(str(dataset.id), origin, path, chosen)


def _read(source: Source, path: str) -> bytes:
    """From the commit, or else from disk, since case files are often ignored by git."""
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
