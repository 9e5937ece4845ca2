"""Scorers that read the output first: JSON fields, and a number within a tolerance."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from app.config import AgentConfig
from app.core.text import as_text, first_of
from app.domain.datasets import Case
from app.domain.evaluation.scorers.grade import Grade, best_of, quoted
from app.domain.evaluation.scorers.json_text import json_values_in, read_json
from app.domain.evaluation.scorers.numbers import StatedNumber, answers_in
from app.domain.evaluation.scorers.text import is_same
from app.domain.execution import Rollout
from app.slots import entries_of, join_keys, split_keys

_ABSENT = object()


def json_fields(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """The share of the fields that are right. With one field, the label may be just its value."""
    objects = [each for each in json_values_in(rollout.output) if isinstance(each, dict)]
    return best_of(_json_fields(it, objects, config) for it in case.accepted_answers or [None])


def numeric(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    given = answers_in(as_text(rollout.output))
    return best_of(_numeric(answer, given, config) for answer in case.accepted_answers or [None])


def _json_fields(label: Any, objects: list[dict[str, Any]], config: AgentConfig) -> Grade:
    expected = read_json(label)
    if isinstance(expected, dict):
        paths = [split_keys(name) for name in config.fields] or list(_leaves(expected))
        wanted = {path: value for path in paths if (value := _at(expected, path)) is not _ABSENT}
    else:
        is_one_value = len(config.fields) == 1
        wanted = {split_keys(config.fields[0]): label} if is_one_value else {}
    if not wanted:
        named = f" with {' or '.join(config.fields)}" if config.fields else " with fields"
        return Grade(None, f"The expected answer is no JSON object{named}.")
    if not objects:
        return Grade(0.0, f"Expected a JSON object with {', '.join(map(join_keys, wanted))}.")
    output, *others = [it for it in objects if any(path[0] in it for path in wanted)] or objects[:1]
    if others:
        return Grade(0.0, "It holds several JSON objects that differ. It must give one.")
    faults = []
    for path, value in wanted.items():
        if (given := _at(output, path)) is _ABSENT or not is_same(given, value):
            state = "missing" if given is _ABSENT else quoted(given)
            faults.append(f"{join_keys(path)} is {state}, but should be {quoted(value)}.")
    return Grade(1 - len(faults) / len(wanted), " ".join(faults) or "Correct.")


def _numeric(label: Any, given: list[StatedNumber], config: AgentConfig) -> Grade:
    """Compare as fractions, since 1.1 - 1.0 is above 0.1 in floats."""
    stated = answers_in(as_text(label))
    if len(stated) != 1:
        return Grade(
            None, f"The expected answer holds {'several numbers' if stated else 'no number'}."
        )
    expected = stated[0]
    if not given:
        return Grade(0.0, f"Holds no number. Expected {expected.text}.")
    allowed = max(
        Fraction(str(config.tolerance)),
        Fraction(str(config.relative_tolerance)) * abs(expected.value or Fraction(0)),
    )
    distances = [number.differs_by(expected) for number in given]
    if all(distance is not None and distance <= allowed for distance in distances):
        return Grade(1.0, "Correct.")
    within = f", give or take {config.tolerance:g}" if config.tolerance else ""
    within += f", within {config.relative_tolerance:.2%}" if config.relative_tolerance else ""
    named = first_of([quoted(number.text) for number in given], 5)
    said = f"It offers {named}, and must give one number" if given[1:] else f"Its answer is {named}"
    return Grade(0.0, f"{said}. Expected {expected.text}{within}.")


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
