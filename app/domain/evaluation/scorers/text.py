"""Scorers that compare text: exact, contains and regex."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any

import regex

from app.config import AgentConfig
from app.core.text import as_text, first_of
from app.domain.datasets import Case
from app.domain.evaluation.scorers.grade import Grade, best_of, quoted
from app.domain.evaluation.scorers.json_text import parses_as_json
from app.domain.evaluation.scorers.mentions import (
    REGEX_SECONDS,
    Label,
    LabelSet,
    labels_around,
    pattern_label,
    searchable,
    text_labels,
)
from app.domain.execution import Rollout

_ANSWER_GROUP = "answer"
_MOST_NAMED = 5


def exact(case: Case, rollout: Rollout, _: AgentConfig) -> Grade:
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
    """Return no score for an output that names other cases' labels beside its own."""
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
    return _ANSWER_GROUP in regex.compile(config.pattern or "").groupindex


def is_same(output: Any, expected: Any) -> bool:
    """Ignores only surrounding space. A CSV has no types, so the text 3 equals the number 3."""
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
