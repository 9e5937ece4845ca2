"""Checks an output against its case's assertions. All must hold, or it scores nothing."""

from collections.abc import Iterator
from typing import Any

import regex
from jsonschema.exceptions import best_match
from jsonschema.validators import Draft7Validator, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from app.core.database import Json
from app.core.text import as_text, normalise, shorten
from app.domain.datasets import Case
from app.domain.evaluation.scorers.comparisons import hedge, is_same
from app.domain.evaluation.scorers.grade import Grade, quoted
from app.domain.evaluation.scorers.json_text import json_values_in, parses_as_json, read_json
from app.domain.evaluation.scorers.mentions import (
    REGEX_SECONDS,
    asserted_labels,
    labels_around,
    searchable,
    text_labels,
)
from app.integrations.case_files import EQUALS, NOT, RUBRIC, Assertion

# How feedback words each type. It goes to a brain, which must not take it for text to print.
_DEMANDS = {
    EQUALS: "be exactly",
    "contains": "contain",
    "contains-any": "contain any of",
    "contains-all": "contain all of",
    "starts-with": "start with",
    "regex": "match the pattern",
    "is-json": "be JSON, with nothing around it",
    "contains-json": "contain JSON",
}


def rubrics_of(case: Case) -> list[str]:
    """Return the assertions that only a judge can check."""
    return [each["value"] for each in case.assertions or () if each["type"] == RUBRIC]


def is_settled_by_assertions(case: Case) -> bool:
    """Return whether its assertions leave no expected answer for a scorer to compare."""
    kinds = {each["type"] for each in case.assertions or ()}
    return bool(kinds) and (case.expected is None or bool(kinds & {EQUALS, RUBRIC}))


def failed_assertions(case: Case, output: Any) -> Grade | None:
    """Return the grade of an output that fails, or None. Rubrics are left to the judge."""
    checked = [each for each in case.assertions or () if each["type"] != RUBRIC]
    if not checked:
        return None
    try:
        if faults := [fault for each in checked for fault in _faults(each, output)]:
            return Grade(0.0, " ".join(faults))
        if any(each["type"] == EQUALS for each in checked):
            return None
        if not as_text("" if output is None else output).strip():
            return Grade(0.0, "The output is empty.")
        return _hedged(case, checked, output)
    except TimeoutError:
        return Grade(None, f"A pattern took over {REGEX_SECONDS} s on this output.")
    except (Unresolvable, RecursionError):
        return Grade(None, "The case's JSON schema has a `$ref` that cannot be resolved within it.")


def _faults(assertion: Assertion, output: Any) -> Iterator[str]:
    kind, value = assertion["type"].removeprefix(NOT), assertion.get("value")
    is_negated, detail = kind != assertion["type"], ""
    if kind.endswith("-json"):
        holds, detail = _has_json(kind, value, output)
    else:
        holds = _holds(assertion, output) if not is_negated else _occurs(kind, value, output)
        listed = assertion["value"] if kind.endswith(("-any", "-all")) else [value]
        detail = f" {', '.join(map(quoted, listed))}"
    if holds == is_negated:
        demand = _DEMANDS[kind.replace("icontains", "contains")]
        yield f"The output must {'not ' * is_negated}{demand}{detail}."


def _holds(assertion: Assertion, output: Any) -> bool:
    """What an output must contain counts only as whole words."""
    kind = assertion["type"]
    if not (labels := asserted_labels(assertion)):
        return _occurs(kind, assertion["value"], output)
    text = as_text(output) if kind == "regex" else searchable(output)
    return (any if kind.endswith("-any") else all)(label.spans(text) for label in labels)


def _occurs(kind: str, value: Any, output: Any) -> bool:
    """What an output must not contain counts also inside a word."""
    text = as_text(output)
    if kind == EQUALS:
        return is_same(output, value)
    if kind == "starts-with":
        return text.lstrip().startswith(value)
    if kind == "regex":
        return bool(regex.search(value, text, timeout=REGEX_SECONDS))
    fold = normalise if kind.startswith("i") else str
    values = value if isinstance(value, list) else [value]
    found = (fold(searchable(each)) in fold(searchable(text)) for each in values)
    return all(found) if kind.endswith("-all") else any(found)


def _has_json(kind: str, schema: Json | None, output: Any) -> tuple[bool, str]:
    """Return whether it has, and how the nearest JSON breaks the schema."""
    if kind == "is-json":
        values = [read_json(output)] if parses_as_json(output) else []
    else:
        values = [each for each in json_values_in(output) if isinstance(each, dict | list)]
    if not schema or not values:
        return bool(values), ""
    # With an empty registry, a `$ref` to a URL is never fetched.
    validator = validator_for(schema, Draft7Validator)(schema, registry=Registry())
    errors = [best_match(validator.iter_errors(each)) for each in values]
    if error := next(filter(None, errors), None):
        return False, f", by its schema: at {error.json_path}, {shorten(error.message, 200)}"
    return True, ""


def _hedged(case: Case, assertions: list[Assertion], output: Any) -> Grade | None:
    own = [label for each in assertions for label in asserted_labels(each)]
    if not any(label.names_words for label in own):
        return None
    allowed = sum(
        1 if each["type"].endswith("-any") else len(asserted_labels(each)) for each in assertions
    )
    own += [label for answer in case.accepted_answers for label in text_labels(answer)]
    return hedge(labels_around(case).asserted, case, output, own, allowed)
