"""Scorers that compare text: exact, contains and regex."""

import json
import unicodedata
from typing import Any

import regex

from app.core.text import as_text, normalise
from app.domain.evaluation.models import Case
from app.domain.evaluation.scorers.grade import Grade, quoted
from app.domain.execution.rollouts import Rollout
from app.scanner.config import AgentConfig

_REGEX_SECONDS = 2
_ANSWER_GROUP = "answer"


def exact(case: Case, rollout: Rollout, _: AgentConfig) -> Grade:
    if is_same(rollout.output, case.expected):
        return Grade(1.0, "Correct.")
    return Grade(0.0, f"Expected exactly {quoted(case.expected)}.")


def contains(case: Case, rollout: Rollout, _: AgentConfig) -> Grade:
    """Ignores case and spacing. Of an expected list, it gives the share that is there."""
    expected, output = case.expected, normalise(as_text(rollout.output))
    wanted = [as_text(each) for each in (expected if isinstance(expected, list) else [expected])]
    if not wanted or not all(map(normalise, wanted)):
        return Grade(None, "The expected text is empty, which every output contains.")
    if missing := [text for text in wanted if normalise(text) not in output]:
        return Grade(1 - len(missing) / len(wanted), f"Lacks {', '.join(map(quoted, missing))}.")
    return Grade(1.0, "Correct.")


def matches(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    pattern = config.pattern or as_text(case.expected)
    try:
        found = regex.search(pattern, as_text(rollout.output), timeout=_REGEX_SECONDS)
    except regex.error as error:
        return Grade(None, f"{quoted(pattern)} is no regular expression: {error}.")
    except TimeoutError:
        return Grade(None, f"The pattern took over {_REGEX_SECONDS} s on this output.")
    if found is None:
        return Grade(0.0, f"Does not match the pattern {quoted(pattern)}.")
    if extracts_answer(config) and not is_same(found[_ANSWER_GROUP], case.expected):
        given, expected = quoted(found[_ANSWER_GROUP]), quoted(case.expected)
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
