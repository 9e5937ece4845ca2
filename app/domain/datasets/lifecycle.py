"""Renames, deletes and restores a whole dataset."""

from dataclasses import replace

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.domain.datasets.models import Dataset, NewCase
from app.domain.datasets.store import (
    all_cases,
    newest,
    newest_in_use,
    next_version,
    set_name,
    store_version,
)


def rename(session: Session, dataset: Dataset, name: str) -> Dataset:
    """Give all of a dataset's versions a name, and return the newest. Its file still finds it."""
    current = newest_in_use(session, dataset, lock=True)
    others = (Dataset.project_id == current.project_id, Dataset.id != current.id, Dataset.is_newest)
    if name != current.name and session.scalar(
        select(exists().where(*others, Dataset.name == name))
    ):
        raise Conflict(f"Another dataset of this project is named {name}.")
    for version in session.scalars(select(Dataset).filter_by(first_id=current.first_id)).all():
        set_name(version, name)
    return current


def delete(session: Session, dataset: Dataset) -> Dataset:
    """Take a dataset out of use, and return its last version.

    Its cases stay stored. Results refer to them, and the same cases in another dataset must keep
    their splits and their count of holdout uses.
    """
    current = newest(session, dataset, lock=True)
    current.is_newest = False
    return current


def restore_version(session: Session, dataset: Dataset, author: str) -> Dataset:
    """Make a version's cases the newest again. That also brings back a deleted dataset."""
    current = newest(session, dataset, lock=True)
    if current.id == dataset.id:
        current.is_newest = True
        return current
    version = next_version(
        dataset,
        version=current.version + 1,
        last_number=current.last_number,
        replaced_digest=current.replaced_digest or current.digest,
        paths=current.paths,
        file_names=current.file_names,
        author=author,
        summary=f"Restored version {dataset.version}.",
    )
    cases, earlier = all_cases(session, dataset), all_cases(session, current)
    # A case stays known by the inputs that it had in between.
    later = {it.number: [*(it.former_fingerprints or ()), it.fingerprint] for it in earlier}
    restored = [
        replace(
            NewCase.like(case),
            former_fingerprints=[it for it in later.get(case.number, ()) if it != case.fingerprint]
            or case.former_fingerprints,
        )
        for case in cases
    ]
    return store_version(session, version, restored, earlier, [case.split for case in cases])
