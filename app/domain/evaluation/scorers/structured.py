"""Scorers that read the output first: JSON fields, and a number within a tolerance."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from app.core.text import as_text
from app.domain.evaluation.models import Case
from app.domain.evaluation.scorers.grade import Grade, quoted
from app.domain.evaluation.scorers.text import is_same
from app.domain.execution.rollouts import Rollout
from app.scanner.config import AgentConfig
from app.scanner.slots.address import join_keys, split_keys
from app.scanner.slots.data_files import entries_of

_ABSENT = object()
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)
# A dash after a word or a digit, as in 3-5, is no sign.
_NUMBER = re.compile(
    r"(?:(?<!\w)-[$€£]?)?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eE][-+]?\d{1,3}(?!\d))?"
)


def json_fields(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """The share of the fields that are right. With one field, the label may be just its value."""
    expected, output = read_json(case.expected), read_json(rollout.output)
    if isinstance(expected, dict):
        paths = [split_keys(name) for name in config.fields] or list(_leaves(expected))
        wanted = {path: value for path in paths if (value := _at(expected, path)) is not _ABSENT}
    else:
        is_one_value = len(config.fields) == 1
        wanted = {split_keys(config.fields[0]): case.expected} if is_one_value else {}
    if not wanted:
        named = f" with {' or '.join(config.fields)}" if config.fields else " with fields"
        return Grade(None, f"The expected answer is no JSON object{named}.")
    if not isinstance(output, dict):
        return Grade(0.0, f"Expected a JSON object with {', '.join(map(join_keys, wanted))}.")
    faults = []
    for path, value in wanted.items():
        if (given := _at(output, path)) is _ABSENT or not is_same(given, value):
            state = "missing" if given is _ABSENT else quoted(given)
            faults.append(f"{join_keys(path)} is {state}, but should be {quoted(value)}.")
    return Grade(1 - len(faults) / len(wanted), " ".join(faults) or "Correct.")


def numeric(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """In decimals, since 1.1 - 1.0 is above 0.1 in floats."""
    expected, given = _last_number(case.expected), _last_number(rollout.output)
    if expected is None:
        return Grade(None, "The expected answer holds no number.")
    if given is None:
        return Grade(0.0, f"Holds no number. Expected {expected}.")
    allowed = max(
        Decimal(str(config.tolerance)), Decimal(str(config.relative_tolerance)) * abs(expected)
    )
    if abs(given - expected) <= allowed:
        return Grade(1.0, "Correct.")
    within = f", give or take {allowed}" if allowed else ""
    return Grade(0.0, f"Its last number is {quoted(str(given))}. Expected {expected}{within}.")


def read_json(value: Any) -> Any:
    """Also from a Markdown code block. None for text that is no JSON."""
    if not isinstance(value, str):
        return value
    blocks = _FENCED.findall(value)
    for text in [value, *blocks] if len(blocks) == 1 else [value]:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            continue
    return None


def _leaves(document: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in document.items():
        if isinstance(value, dict) and value:
            yield from ((key, *rest) for rest in _leaves(value))
        else:
            yield (key,)


def _at(document: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        document = entries_of(document).get(key, _ABSENT)
    return document


def _last_number(value: Any) -> Decimal | None:
    numbers = _NUMBER.findall(as_text(value).replace("\N{MINUS SIGN}", "-")[-10_000:])
    return Decimal(re.sub("[,$€£]", "", numbers[-1])) if numbers else None
