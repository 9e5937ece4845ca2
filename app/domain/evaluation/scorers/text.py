"""Scorers that compare text: exact, contains and regex."""

import json
import unicodedata
from typing import Any

import regex

from app.core.text import as_text, normalise
from app.domain.evaluation.scorers.grade import Grade, Submission, quoted
from app.scanner.config import AgentConfig

_REGEX_SECONDS = 2
_ANSWER_GROUP = "answer"


def exact(submission: Submission, _: AgentConfig) -> Grade:
    if is_same(submission.output, submission.expected):
        return Grade(1.0, "Correct.")
    return Grade(0.0, f"Expected exactly {quoted(submission.expected)}.")


def contains(submission: Submission, _: AgentConfig) -> Grade:
    """Ignores case and spacing. Of an expected list, it gives the share that is there."""
    expected, output = submission.expected, normalise(as_text(submission.output))
    wanted = [as_text(each) for each in (expected if isinstance(expected, list) else [expected])]
    if not wanted or not all(map(normalise, wanted)):
        return Grade(None, "The expected text is empty, which every output contains.")
    if missing := [text for text in wanted if normalise(text) not in output]:
        return Grade(1 - len(missing) / len(wanted), f"Lacks {', '.join(map(quoted, missing))}.")
    return Grade(1.0, "Correct.")


def matches(submission: Submission, config: AgentConfig) -> Grade:
    pattern = config.pattern or as_text(submission.expected)
    try:
        found = regex.search(pattern, as_text(submission.output), timeout=_REGEX_SECONDS)
    except regex.error as error:
        return Grade(None, f"{quoted(pattern)} is no regular expression: {error}.")
    except TimeoutError:
        return Grade(None, f"The pattern took over {_REGEX_SECONDS} s on this output.")
    if found is None:
        return Grade(0.0, f"Does not match the pattern {quoted(pattern)}.")
    if extracts_answer(config) and not is_same(found[_ANSWER_GROUP], submission.expected):
        given, expected = quoted(found[_ANSWER_GROUP]), quoted(submission.expected)
        return Grade(0.0, f"Its answer is {given}, but {expected} was expected.")
    return Grade(1.0, "Correct.")


def extracts_answer(config: AgentConfig) -> bool:
    return _ANSWER_GROUP in regex.compile(config.pattern or "").groupindex


def is_same(output: Any, expected: Any) -> bool:
    """Ignores only surrounding space. A CSV has no types, so the text 3 equals the number 3."""
    if isinstance(output, str) and isinstance(expected, str):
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
