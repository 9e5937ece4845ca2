"""Postgres full-text search, for queries that are any text at all."""

from typing import Any

from sqlalchemy import ColumnElement, Text, cast, func
from sqlalchemy.dialects.postgresql import TSQUERY

from app.core.text import storable

_LONGEST_QUERY = 4000


def any_word(query: str) -> ColumnElement[Any]:
    """Postgres parses the text as plain words, so none of it acts as an operator."""
    every_word = func.plainto_tsquery("english", storable(query[:_LONGEST_QUERY]))
    return cast(func.replace(cast(every_word, Text), "' & '", "' | '"), TSQUERY)
