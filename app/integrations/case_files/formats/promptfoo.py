"""promptfoo's tests: a list of them, a table with `__expected` columns, or a whole config."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from app.conversations import object_at, objects
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import as_text, decode, shorten
from app.integrations.case_files.columns import (
    ASSERTION_COLUMN,
    NO_COLUMN,
    is_answer_name,
    is_input_name,
)
from app.integrations.case_files.details import (
    EQUALS,
    RUBRIC,
    read_assertion,
    tags_of,
    unsupported,
    with_assertions,
)
from app.integrations.case_files.records import read_records
from app.integrations.case_files.rows import (
    MOST_CASES,
    CaseRecords,
    CaseRow,
    JsonObject,
    ReadContext,
    Rows,
    TableRow,
    too_many_cases,
)

_FILE = "file://"
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TEXT_FILES = (".txt", ".md", ".html", ".xml", ".sql")
_DATA_FILES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml")
# A cell that starts with one of these is an assertion. Any other cell is the answer itself.
_TYPES = (
    r"i?contains[\w-]*|is-[\w-]+|equals|regex|starts-with|similar[\w:-]*?|javascript|python|ruby"
    r"|fn|eval|grade|webhook|llm-rubric|g-eval|factuality|model-graded-[\w-]+|answer-relevance"
    r"|context-[\w-]+|conversation-relevance|classifier|moderation|guardrails|rouge-\w+|bleu|gleu"
    r"|meteor|levenshtein|latency|cost|perplexity(?:-score)?|finish-reason|trace-[\w-]+|pi"
    r"|trajectory:[\w-]+|tool-call-f1|word-count|search-rubric|select-best|max-score|skill-used"
)
_IN_A_CELL = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
# A type that promptfoo added later is spelled like these, and is no answer either.
_LIKE_A_TYPE = re.compile(r"([a-z]+(?:-[a-z0-9]+)+)(?:\([\d.]+\))?:(.*)", re.DOTALL)
# What would change the prompt, the output or the pass mark.
_TEST_KEYS = ("threshold", "assertScoringFunction", "providerOutput")
_OPTIONS = ("transform", "transformVars", "postprocess", "prefix", "suffix", "storeOutputAs")


@dataclass(frozen=True)
class _Config:
    """What a config says about all its tests."""

    default: JsonObject = field(default_factory=dict)
    # The variables that its inline prompts use.
    prompted: frozenset[str] = frozenset()
    document: JsonObject = field(default_factory=dict)


def is_test(record: Any) -> bool:
    """Return whether a record is one of promptfoo's tests."""
    if isinstance(record, TableRow):
        return any(map(ASSERTION_COLUMN.fullmatch, record.names))
    keys = object_at(record).keys()
    return "vars" in keys or "assert" in keys or any(map(ASSERTION_COLUMN.fullmatch, keys))


def is_config(document: Any) -> bool:
    """Return whether a document is a promptfoo config."""
    keys = object_at(document).keys()
    if "tests" not in keys:
        return bool(keys & {"scenarios", "redteam"} and keys & {"prompts", "providers", "targets"})
    tests = document["tests"]
    return bool(
        keys & {"defaultTest", "providers", "prompts"}
        or any(map(is_test, objects(tests)))
        or as_text(tests).lstrip('["').startswith(_FILE)
    )


def read_tests(records: CaseRecords, context: ReadContext) -> Rows:
    """Return the cases of a list or a table of tests."""
    return Rows(_rows(records, _Config(), context), records.counted_in)


def read_config(document: JsonObject, context: ReadContext) -> Rows:
    """Return the cases of a config, and of the files that it names."""
    for key in ("scenarios", "extensions", *([] if "tests" in document else ["redteam"])):
        if document.get(key):
            raise unsupported(context.name, f"promptfoo's `{key}`", "List the cases under `tests`.")
    default = _resolved(document.get("defaultTest"), context.name, context)
    prompted = frozenset(_VARIABLE.findall(as_text(document.get("prompts"))))
    config = _Config(object_at(default), prompted, document)
    tests = document.get("tests")
    records = CaseRecords(enumerate(tests if isinstance(tests, list) else [tests], 1), "test")
    rows = _rows(records, config, context, may_include=True)
    return Rows((replace(row, line=number) for number, row in enumerate(rows, 1)), "test")


def _rows(
    records: CaseRecords, config: _Config, context: ReadContext, may_include: bool = False
) -> Iterator[CaseRow]:
    for number, record in records.items:
        where = f"{context.name}, {records.counted_in} {number},"
        if may_include and isinstance(path := object_at(record).get("path", record), str):
            for name, content in _files(path, _DATA_FILES, where, context).items():
                inner = replace(context, name=name)
                context.included.append(name)
                yield from _rows(read_records(content, inner), config, inner)
        elif not isinstance(record, TableRow | dict):
            raise InvalidInput(f"{where} should be a test, like {{vars: …, assert: …}}.")
        elif not isinstance(record, TableRow) or record.cells:
            yield from _cases(number, _as_test(record, where, context), config, where, context)


def _as_test(record: TableRow | JsonObject, where: str, context: ReadContext) -> JsonObject:
    if isinstance(record, dict) and record.keys() & {"vars", "assert"}:
        return record
    if isinstance(record, TableRow):
        padded = [*record.cells, *[""] * len(record.names)]
        record = dict(zip(record.names, padded, strict=False))
    test: JsonObject = {"vars": {}, "assert": [], "options": {}}
    for name, cell in record.items():
        if ASSERTION_COLUMN.fullmatch(name):
            context.took("expected", name)
            if text := as_text("" if cell is None else cell).strip():
                test["assert"].append(_assertion_in(text, where))
        elif name in ("__metadata:tags", "__metadata:tags[]"):
            test["tags"] = cell
        elif name.startswith("__"):
            test[name[2:]] = test["options"][name[2:]] = cell
        elif name:
            test["vars"][name] = cell
    return test


def _assertion_in(cell: str, where: str) -> JsonObject:
    if cell.startswith(_FILE):
        raise unsupported(where, f"an assertion in the script `{shorten(cell, 60)}`")
    found = _IN_A_CELL.fullmatch(cell)
    # A bare word, such as `cost`, is an answer: those assertions mean nothing without a value.
    if found and found[2] is None and "-" not in cell:
        found = None
    if not (found := found or _LIKE_A_TYPE.fullmatch(cell)):
        return {"type": EQUALS, "value": cell}
    return {"type": RUBRIC if found[1] == "grade" else found[1], "value": (found[2] or "").strip()}


def _cases(
    number: int, test: JsonObject, config: _Config, where: str, context: ReadContext
) -> Iterator[CaseRow]:
    """Return the cases of one test: one for each combination of its variables' listed values."""
    options = object_at(config.default, "options") | object_at(test, "options")
    used = [key for key in _TEST_KEYS if test.get(key) or config.default.get(key)]
    if used := used + [key for key in _OPTIONS if options.get(key)]:
        raise unsupported(where, f"promptfoo's `{used[0]}`", "Remove it.")
    holders = [test] if options.get("disableDefaultAsserts") else [config.default, test]
    checks = [each for it in holders for each in _checks(it.get("assert"), config, where, context)]
    if checks and not context.columns["expected"]:
        context.took("expected", "assert")
    variables: JsonObject = {}
    for given in (config.default.get("vars"), test.get("vars")):
        named = _resolved(given, where, context, holds_answers=True)
        if named and not isinstance(named, dict):
            raise InvalidInput(f"{where} should have `vars` like `name: value`, with that space.")
        variables |= object_at(named)
    variables = {name: _resolved(value, where, context) for name, value in variables.items()}
    choices = [
        value if _is_text_list(value) and not options.get("disableVarExpansion") else [value]
        for value in variables.values()
    ]
    if prod(map(len, choices)) > MOST_CASES:
        raise too_many_cases(context.name)
    for values in product(*choices):
        filled = dict(zip(variables, values, strict=True))
        row = _row(number, filled, checks, config, where, context)
        assertions = [
            read_assertion({**each, "value": _rendered(each.get("value"), filled, where)}, where)
            for each in checks
        ]
        yield with_assertions(
            replace(row, tags=tags_of(test) or tags_of(config.default)), assertions
        )


def _row(
    number: int,
    variables: JsonObject,
    checks: list[JsonObject],
    config: _Config,
    where: str,
    context: ReadContext,
) -> CaseRow:
    """Return the test's input. A variable that holds the answer must not reach the agent."""
    choice = context.choice
    compared = _VARIABLE.findall(
        as_text([it.get("value") for it in checks if it["type"] != RUBRIC])
    )
    answers = [
        name
        for name in variables
        if name not in config.prompted
        and not is_input_name(name)
        and variables.keys() != {name}
        and (name in compared or (is_answer_name(name) and name != "category"))
    ]
    label = None if choice.expected == NO_COLUMN else choice.expected
    if not label and not checks and not choice.expected and len(answers) == 1:
        label = answers[0]
    names = [name for name in variables if name not in (*answers, label, choice.group)]
    if choice.input:
        names = [name.strip() for name in choice.input.split(",")]
    if missing := {*names, *filter(None, [label, choice.group])} - variables.keys():
        raise InvalidInput(f"{where} has no variable named `{shorten(min(missing), 60)}`.")
    if left_out := [name for name in answers if name not in (*names, label)]:
        context.remark(
            f"The agent does not get `{'`, `'.join(left_out)}` from {context.name}, since that "
            "may hold the answer. To give it, name all the input's variables as "
            f"{NextStep.CHOOSE_INPUT_COLUMNS.link('input columns')}."
        )
    context.took("input", *names)
    context.took("expected", *filter(None, [label]))
    context.took("group", *filter(None, [choice.group]))
    given = {name: variables[name] for name in names}
    is_empty = all(value in (None, "") for value in given.values())
    return CaseRow(
        number,
        None if is_empty else given if names[1:] else given[names[0]],
        None if not label or variables[label] == "" else variables[label],
        (as_text(variables[choice.group]) or None) if choice.group else None,
    )


def _checks(given: Any, config: _Config, where: str, context: ReadContext) -> Iterator[JsonObject]:
    """Return the assertions that decide whether a test passes, with sets and templates opened."""
    if given is not None and not isinstance(given, list):
        raise InvalidInput(f"{where} should have a list as `assert`.")
    for each in given or []:
        if reference := object_at(each).get("$ref"):
            each = object_at(config.document, *as_text(reference).split("/")[1:])
        if not isinstance(each, dict) or not isinstance(each.get("type"), str):
            raise InvalidInput(f"{where} has an assertion without a `type`.")
        is_set = each["type"] == "assert-set"
        for key in ("transform", *(["threshold"] if is_set else [])):
            if each.get(key):
                raise unsupported(where, f"a `{key}` on the assertion `{each['type']}`")
        if is_set:
            yield from _checks(each.get("assert"), replace(config, document={}), where, context)
        # promptfoo lets an assertion of weight 0 pass.
        elif each.get("weight") != 0:
            if as_text(each.get("value")).startswith(_FILE):
                # The type comes first, so that a script is refused by the name of its assertion.
                read_assertion({"type": each["type"], "value": "{}"}, where)
            # A schema holds no answer, and the application may need it.
            holds_answers = not each["type"].endswith("-json")
            value = _resolved(each.get("value"), where, context, holds_answers)
            yield {"type": each["type"], "value": value}


def _rendered(value: Any, variables: JsonObject, where: str) -> Any:
    """Fill in `{{name}}`. Any other template needs promptfoo itself."""
    if isinstance(value, list):
        return [_rendered(each, variables, where) for each in value]
    if not isinstance(value, str):
        return value
    rest = _VARIABLE.sub(lambda found: "" if found[1] in variables else found[0], value)
    if template := re.search(r"\{\{[^{}]*\}\}|\{%[^{}]*%\}", rest):
        what = f"the template `{shorten(template[0], 60)}` in an assertion"
        raise unsupported(where, what, "Only `{{name}}` of the test's own variables is filled in.")
    return _VARIABLE.sub(lambda found: as_text(variables[found[1]]), value)


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], str)


def _resolved(value: Any, where: str, context: ReadContext, holds_answers: bool = False) -> Any:
    """Return the value, or the content of the file that it refers to."""
    if not (isinstance(value, str) and value.startswith(_FILE)):
        return value
    endings = (*_TEXT_FILES, ".json", ".yaml", ".yml")
    (name, content), *others = _files(value, endings, where, context).items()
    if others:
        raise unsupported(where, f"a value in several files, `{shorten(value, 80)}`")
    if holds_answers:
        context.included.append(name)
    if name.lower().endswith(_TEXT_FILES):
        return decode(content, name).text.strip()
    values = [each for _, each in read_records(content, replace(context, name=name)).items]
    if any(isinstance(each, TableRow) for each in values):
        raise InvalidInput(f"{name}, which {context.name} names, holds no object.")
    return values[0] if len(values) == 1 else values


def _files(
    reference: str, endings: tuple[str, ...], where: str, context: ReadContext
) -> dict[str, bytes]:
    path, shown = reference.removeprefix(_FILE), shorten(reference, 80)
    if "://" in path or not path.lower().endswith(endings):
        raise unsupported(where, f"`{shown}`", f"It reads files that end in {', '.join(endings)}.")
    if context.find_files is None:
        raise InvalidInput(
            f"{where} refers to `{shown}`, and an upload has no files beside it. Name the config "
            "as `cases` in ratchet.toml, or put that file's content in it."
        )
    found = context.find_files(
        posixpath.normpath(posixpath.join(posixpath.dirname(context.name), path))
    )
    if not found:
        raise InvalidInput(f"{where} refers to `{shown}`, which is not committed in the project.")
    return found
