"""Finds a tool call in the recording that a case was made from."""

from collections.abc import Sequence
from typing import Any

from app.conversations import arguments_of
from app.integrations.case_files import RecordedCall


def matching_call(
    recording: Sequence[RecordedCall] | None, name: str, arguments: Any, repeat: int = 0
) -> RecordedCall | None:
    """Return the recorded call of this tool with these arguments, and never one with others.

    `repeat` says how often the run has made this call before. It chooses among equal recorded
    calls, of which the last also stands for any later one.
    """
    wanted = _comparable(arguments_of(arguments))
    equal = [
        each
        for each in recording or ()
        if each["name"] == name and _comparable(arguments_of(each["arguments"])) == wanted
    ]
    return equal[min(repeat, len(equal) - 1)] if equal else None


def _comparable(value: Any) -> Any:
    """Return a value in which null equals an absent key, and `true` does not equal 1."""
    if isinstance(value, dict):
        return {key: _comparable(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_comparable(each) for each in value]
    return (value,) if isinstance(value, bool) else value
