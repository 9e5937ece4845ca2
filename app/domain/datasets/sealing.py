"""Finds the files that hold a dataset's holdout, under any name and in any format."""

from dataclasses import dataclass, field

from sqlalchemy import select

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.datasets.models import Case, Dataset, Split
from app.domain.datasets.splits import fingerprint
from app.domain.datasets.store import project_files
from app.domain.projects import ProjectSource
from app.integrations.case_files import (
    NO_COLUMN,
    AmbiguousColumns,
    CaseFile,
    ColumnChoice,
    read_case_file,
)
from app.scanner import is_named_like_cases, likely_case_files

# Such a file may take its cases from others.
_CONFIGS = (".yaml", ".yml", ".json")


@dataclass
class Sealed:
    # Case files, by their paths in the project and by git's ids of their contents.
    names: list[str] = field(default_factory=list)
    blobs: set[str] = field(default_factory=set)
    # Other tables with holdout inputs, as an agent's FAQ may be. No editor is shown them.
    quoting: list[str] = field(default_factory=list)
    # Where the command line read the files, which may be outside the project.
    places: list[str] = field(default_factory=list)
    # The fingerprints of the holdout's inputs.
    holdout: set[str] = field(default_factory=set)


def sealed_files(source: ProjectSource, declared: str | None, dataset: Dataset | None) -> Sealed:
    """A reviewed or model-labelled dataset has no file, but the one that it was made from does."""
    sealed = Sealed([declared] if declared else [])
    if dataset is None:
        return sealed
    of_holdout = select(Case.fingerprint).where(
        Case.dataset_id == dataset.id, Case.split == Split.HOLDOUT
    )
    shares = (
        select(Case)
        .where(Case.dataset_id == Dataset.id)
        .where(Case.fingerprint.in_(of_holdout.correlate(None)))
    )
    with transaction() as session:
        holdout = sealed.holdout = set(session.scalars(of_holdout))
        kin = select(Dataset).where(Dataset.project_id == dataset.project_id, shares.exists())
        for each in [dataset, *session.scalars(kin)]:
            sealed.names.append(each.name)
            sealed.blobs.add(each.blob)
            sealed.places += each.paths
    for path in set(sealed.names).intersection(source.paths):
        if path.lower().endswith(_CONFIGS) and (file := _read(source, path)):
            sealed.names += file.included
    for path in likely_case_files([each for each in source.paths if each not in sealed.names], ""):
        file = _read(source, path)
        if file and (held := holdout.intersection(fingerprint(row.input) for row in file.rows)):
            is_copy = len(held) > len(holdout) / 2 and is_named_like_cases(path)
            (sealed.names if is_copy else sealed.quoting).extend([path, *file.included])
    return sealed


def _read(source: ProjectSource, path: str) -> CaseFile | None:
    """Only its inputs matter here, so a doubt about the answer's column is no obstacle."""
    for choice in (ColumnChoice(), ColumnChoice(expected=NO_COLUMN)):
        try:
            return read_case_file(source.read(path) or b"", path, choice, project_files(source))
        except AmbiguousColumns:
            continue
        except InvalidInput:
            break
    return None
