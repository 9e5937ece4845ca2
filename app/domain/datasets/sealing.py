"""Finds the files that hold a dataset's holdout, in the project and elsewhere on this machine."""

import os
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from sqlalchemy import or_, select

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.settings import settings
from app.domain.datasets.models import Case, Dataset, Split
from app.domain.datasets.sources import project_files
from app.domain.datasets.splits import fingerprint
from app.domain.projects import ProjectSource
from app.integrations.case_files import (
    NO_COLUMN,
    AmbiguousColumns,
    CaseFile,
    ColumnChoice,
    is_named_like_cases,
    likely_case_files,
    read_case_file,
)
from app.integrations.git import blob_id, related_checkouts

# Such a file may take its cases from others.
_CONFIGS = (".yaml", ".yml", ".json")
# These keep the search under about a second, however large the disk is.
_MOST_FOLDERS = 5000
_PROJECT_DEPTH, _NEIGHBOUR_DEPTH = 12, 3
_LARGEST_FILE = 64 * 2**20
_ENVIRONMENT_STORES = (
    ".virtualenvs", ".cache/pypoetry/virtualenvs", ".cache/uv/archive-v0",
    ".local/share/virtualenvs", ".local/share/uv/tools", ".local/share/pipx/venvs",
)  # fmt: skip
_BUILT_PACKAGES = ("dist/*.whl", "dist/*.tar.gz", "*.tgz")


@dataclass
class Sealed:
    """The files that evaluated code must not see, since they hold the holdout."""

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
    """Return the project's files that hold a dataset's holdout.

    Those of its earlier versions count too, and those of other datasets with the same cases.
    """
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
        is_related = or_(Dataset.first_id == dataset.first_id, shares.exists())
        related = select(Dataset).where(Dataset.project_id == dataset.project_id, is_related)
        for each in [dataset, *session.scalars(related)]:
            sealed.names += each.names
            sealed.blobs.add(each.blob)
            sealed.places += each.paths
    sealed.names, sealed.places = (list(dict.fromkeys(it)) for it in (sealed.names, sealed.places))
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
    """Return a file's cases, or None. Only inputs matter, so the answer's column may be unclear."""
    for choice in (ColumnChoice(), ColumnChoice(expected=NO_COLUMN)):
        try:
            return read_case_file(source.read(path) or b"", path, choice, project_files(source))
        except AmbiguousColumns:
            continue
        except InvalidInput:
            break
    return None


def copies_on_disk(source: ProjectSource, sealed: Sealed, shell_path: str) -> list[Path]:
    """Return the files that hold the cases, and the git histories that may hold those files."""
    checkouts = [source.top_of(source.folder)]
    for history in source.histories:
        checkouts += related_checkouts(history)
    own_folders = [folder for top in set(checkouts) for folder in _folders(top, _PROJECT_DEPTH)]
    folders = {
        *(Path(name).parent for name in sealed.places),
        *own_folders,
        *_neighbours(checkouts[0]),
        *_installations(shell_path),
    }
    endings = {ending for name in sealed.names for ending in _endings(name)}
    namesakes = {f"{folder}/{ending}" for folder in folders for ending in endings}
    copies = {Path(name) for name in namesakes if _holds_cases(name, sealed, is_namesake=True)}
    copies.update(path for path in _other_tables(source, own_folders) if _holds_cases(path, sealed))
    copies.update(source.folder / Path(name).expanduser() for name in sealed.names)
    copies.update(map(Path, sealed.places))
    histories = {folder / ".git" for copy in copies for folder in copy.parents}
    histories.update(top if (top / "objects").is_dir() else top / ".git" for top in checkouts[1:])
    packages = [path for pattern in _BUILT_PACKAGES for path in source.folder.glob(pattern)]
    # A dataset's name need not be a file's, and may happen to be a folder's.
    files = filter(os.path.isfile, copies)
    return sorted({*files, *filter(os.path.exists, histories), *packages})


def _endings(name: str) -> list[str]:
    """Return a/b/c.csv, b/c.csv and c.csv, since an installer drops folders such as src/."""
    parts = [part for part in PurePosixPath(name).parts if part not in ("/", "..")]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _neighbours(repository: Path) -> Iterator[Path]:
    """Yield the folders where another clone or a download usually lies."""
    for top in {repository.parent, Path.home(), Path(tempfile.gettempdir())} - {Path("/")}:
        yield from _folders(top, _NEIGHBOUR_DEPTH)


def _installations(shell_path: str) -> Iterator[Path]:
    for programs in shell_path.split(os.pathsep):
        yield from _package_folders(Path(programs).parent)
    for store in _ENVIRONMENT_STORES:
        yield from _folders(Path.home() / store, 1)
    yield from _folders(settings().home / "environments", _NEIGHBOUR_DEPTH)


def _folders(top: Path, depth: int) -> Iterator[Path]:
    return islice(_nearest_first(top, depth), _MOST_FOLDERS)


def _nearest_first(top: Path, depth: int) -> Iterator[Path]:
    """Yield the folders under `top`. Of an environment, only those that packages start in."""
    waiting = deque([(top, depth)])
    while waiting:
        folder, left = waiting.popleft()
        with suppress(OSError):
            if folder.name == "node_modules":
                yield from (*folder.glob("*"), *folder.glob("@*/*"))
            elif (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
                yield from _package_folders(folder)
            elif folder == top or not folder.name.startswith("."):
                yield folder
                with os.scandir(folder) as entries:
                    inner = (each for each in entries if each.is_dir(follow_symlinks=False))
                    waiting += [(Path(each), left - 1) for each in inner] if left else []


def _package_folders(prefix: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from prefix.glob("lib/python*/*-packages")


def _other_tables(source: ProjectSource, folders: list[Path]) -> list[Path]:
    """Return tables that git does not hold, such as the results of the user's own evaluation."""
    committed = {source.folder / path for path in source.paths}
    files: dict[str, Path] = {}
    for folder in folders:
        if not {"node_modules", "site-packages"}.intersection(folder.parts):
            with suppress(OSError):
                others = [path for path in folder.iterdir() if path not in committed]
                files.update({f"{len(files)}/{path.name}": path for path in others})
    return [files[name] for name in likely_case_files(files, "")]


def _holds_cases(path: str | Path, sealed: Sealed, is_namesake: bool = False) -> bool:
    """Return whether a file holds the cases, also as an older or a renamed version."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:  # noqa: PTH113, PTH202
            return False
        content = Path(path).read_bytes()
        if blob_id(content) in sealed.blobs:
            return True
        rows = read_case_file(content, Path(path).name, ColumnChoice(expected=NO_COLUMN)).rows
    except AmbiguousColumns:
        return is_namesake
    except (InvalidInput, OSError):
        return False
    held = sealed.holdout.intersection(fingerprint(row.input) for row in rows)
    # With only a few of the inputs, it may be data that the agent needs, such as its FAQ.
    return len(held) > (0 if is_namesake else len(sealed.holdout) / 2)
