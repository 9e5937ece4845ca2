"""Finds the cases that hold some words."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sqlalchemy import Select
from sqlalchemy.orm import Session

from app.core.text import as_text, normalise
from app.domain.datasets.models import Case
from app.domain.datasets.store import EDITABLE


def matching_numbers(session: Session, cases: Select[Any], search: str, most: int) -> list[int]:
    """Return the numbers of the first cases that hold every word, whatever its case or width.

    The database cannot do this, since it stores JSON with escapes for all but ASCII.
    """
    words = normalise(search).split()
    columns = [getattr(Case, name) for name in (*EDITABLE, "production_answer")]
    query = cases.with_only_columns(Case.number, *columns).execution_options(yield_per=500)
    with session.execute(query) as rows:
        texts = ((number, normalise(" ".join(_texts(values)))) for number, *values in rows)
        return list(islice((it for it, text in texts if all(word in text for word in words)), most))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield as_text(value)
