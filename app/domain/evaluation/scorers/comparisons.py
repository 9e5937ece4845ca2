"""Scorers that compare an output with its label: exact, contains, regex, json and numeric."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import regex

from app.config import AgentConfig
from app.core.text import as_text, first_of
from app.domain.datasets import Case
from app.domain.evaluation.scorers.grade import Grade, best_of, quoted
from app.domain.evaluation.scorers.json_text import json_values_in, parses_as_json, read_json
from app.domain.evaluation.scorers.mentions import (
    REGEX_SECONDS,
    Label,
    LabelSet,
    labels_around,
    pattern_label,
    searchable,
    text_labels,
)
from app.domain.evaluation.scorers.numbers import StatedNumber, answers_in
from app.domain.execution import Rollout
from app.slots import entries_of, join_keys, split_keys

_ANSWER_GROUP = "answer"
_MOST_NAMED = 5
_ABSENT = object()


def exact(case: Case, rollout: Rollout, _: AgentConfig) -> Grade:
    """Give 1 to an output that equals an accepted answer."""
    if any(is_same(rollout.output, answer) for answer in case.accepted_answers):
        return Grade(1.0, "Correct.")
    return Grade(0.0, f"Expected exactly {quoted(case.expected)}.")


def contains(case: Case, rollout: Rollout, _: AgentConfig) -> Grade:
    """Look for whole words, in any case and spacing. Of a list, give the share that is there."""
    text, answers = searchable(rollout.output), list(map(text_labels, case.accepted_answers))
    if not answers or not all(labels and all(it.key for it in labels) for labels in answers):
        return Grade(None, "The expected text is empty, which every output contains.")

    def grade(labels: list[Label]) -> Grade:
        if missing := [quoted(label.value) for label in labels if not label.spans(text)]:
            return Grade(1 - len(missing) / len(labels), f"Lacks {', '.join(missing)}.")
        return Grade(1.0, "Correct.")

    own = [label for labels in answers for label in labels]
    allowed = len(answers[0]) if isinstance(case.expected, list) else 0
    try:
        best = best_of(map(grade, answers))
        return (best.score and hedge(labels_around(case).texts, case, text, own, allowed)) or best
    except TimeoutError:
        return Grade(None, f"Searching this output took over {REGEX_SECONDS} s.")


def matches(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """Give 1 to an output that matches `pattern`, or else the case's own pattern."""
    try:
        if config.pattern:
            return _matches_pattern(case, as_text(rollout.output), config)
        own = list(map(pattern_label, case.accepted_answers))
        if not any(label.spans(as_text(rollout.output)) for label in own):
            return Grade(0.0, f"Does not match the pattern {quoted(case.expected)}.")
        names_words = any(label.names_words for label in own)
        hedged = names_words and hedge(labels_around(case).patterns, case, rollout.output, own, 0)
        return hedged or Grade(1.0, "Correct.")
    except regex.error as error:
        pattern = quoted(config.pattern or case.expected)
        return Grade(None, f"{pattern} is no regular expression: {error}.")
    except TimeoutError:
        return Grade(None, f"The pattern took over {REGEX_SECONDS} s on this output.")


def hedge(
    labels: LabelSet, case: Case, output: Any, own: Sequence[Label], allowed: int
) -> Grade | None:
    """Return a grade of 0 if the output names other cases' labels beside its own, else None."""
    # A pattern may depend on line breaks.
    text = as_text(output) if any(label.is_pattern for label in own) else searchable(output)
    if rivals := labels.rivals(text, own, searchable(case.input), allowed):
        named = first_of(list(map(quoted, rivals)), _MOST_NAMED)
        return Grade(0.0, f"It also names {named}. It must commit to the right answer alone.")
    return None


def _matches_pattern(case: Case, output: str, config: AgentConfig) -> Grade:
    found = regex.search(config.pattern or "", output, timeout=REGEX_SECONDS)
    if found is None:
        return Grade(0.0, f"Does not match the pattern {quoted(config.pattern)}.")
    if extracts_answer(config) and not any(
        is_same(found[_ANSWER_GROUP], answer) for answer in case.accepted_answers
    ):
        given, expected = quoted(found[_ANSWER_GROUP]), quoted(case.expected)
        return Grade(0.0, f"Its answer is {given}, but {expected} was expected.")
    return Grade(1.0, "Correct.")


def extracts_answer(config: AgentConfig) -> bool:
    """Return whether `pattern` has a group that is compared with the expected answer."""
    return _ANSWER_GROUP in regex.compile(config.pattern or "").groupindex


def is_same(output: Any, expected: Any) -> bool:
    """Return whether two values are equal but for surrounding space.

    A CSV has no types, so the text 3 equals the number 3.
    """
    are_texts = isinstance(output, str) and isinstance(expected, str)
    if are_texts and not (expected.lstrip().startswith(("{", "[")) and parses_as_json(expected)):
        return _trimmed(output) == _trimmed(expected)
    return _canonical(output) == _canonical(expected)


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def _canonical(value: Any) -> str:
    try:
        return json.dumps(json.loads(as_text(value), parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return as_text(value)


def _number(digits: str) -> float:
    number = float(digits)
    return int(number) if number.is_integer() else number


def json_fields(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """Give the share of the fields that are right. The label may be a single field's value."""
    objects = [each for each in json_values_in(rollout.output) if isinstance(each, dict)]
    return best_of(_json_fields(it, objects, config) for it in case.accepted_answers or [None])


def numeric(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """Give 1 to an output whose number is within the tolerance of an accepted answer."""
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
