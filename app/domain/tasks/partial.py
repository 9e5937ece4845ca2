"""Reads from a task's result whether it did only a part of its work."""

from collections.abc import Callable

from app.core.database import Json


def _messages(remarks: list[Json]) -> str:
    return " ".join(each["message"] for each in remarks)


# By kind of task. A result that an earlier release stored may lack a newer field.
_REASONS: dict[str, Callable[[Json], str | None]] = {
    "pull": lambda result: result["acquisition"]["reason"],
    "assess": lambda result: _messages(result["missing"]),
    "cycle": lambda result: _messages(result["problems"]),
    "observe": lambda result: result.get("partial_reason"),
    "draft_cases": lambda result: result.get("partial_reason"),
    "score_production": lambda result: result["note"],
}


def partial_reason(kind: str, result: Json | None) -> str | None:
    """Return why a task's work is partial, or None if it is whole or the task has no result."""
    return (_REASONS[kind](result) or None) if result and kind in _REASONS else None
