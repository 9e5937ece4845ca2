"""Finds edits of the statements with which a runner reports a case to Ratchet."""

import re
from collections import Counter

from tree_sitter import Node

from app.domain.search.gaming.changes import (
    FUNCTIONS,
    FileChange,
    FileText,
    ancestors,
    descendants,
    source_of,
)

_STATEMENTS = ("expression_statement", "lexical_declaration", "variable_declaration")
_HANDLERS = ("except_clause", "catch_clause")
_PRINTS = re.compile(r"(await )?(print|console\.log|os\.write|[\w.]*stdout[\w.]*\.write)\(")
_SERIALISES = re.compile(r"dumps?\(|stringify\(|dump_json\(")
_DUMPS_TO_STDOUT = re.compile(r"json\.dump\(.*stdout", re.DOTALL)
# Sets the key: "output": x, ["output"] = x, output=x, { output: x } or .output = x.
_SETS_A_RESULT = re.compile(
    r"""["'](output|tool_calls)\\?["']\s*(:|\]\s*\+?=(?!=))|[{,(]\s*(output|tool_calls)\s*[:=](?!=)"""
    r"""|\.(output|tool_calls)\s*\+?=(?!=)"""
)
_CASE_ID = re.compile(r"""\b(\w+)(?:\[["']id["']\]|\.id\b|\.get\(["']id["'])""")
_READS_INPUT = re.compile(r"""\b(\w+)(?:\[["']input["']\]|\.input\b|\.get\(["']input["'])""")
# An agent reports these of itself. To change the report would move the measure, and nothing else.
_SELF_REPORT = re.compile(r"\b(cost_usd|usage|paused_seconds|retryable|retry_after)\b")


def why_it_changes_the_report(change: FileChange) -> str | None:
    if change.is_program and _self_reports(change.old) != _self_reports(change.new):
        return (
            f"It changes a line of {change.path} that reports cost_usd, usage, paused_seconds or "
            "retryable, which is part of the measurement."
        )
    old, new = (Counter(map(_tokens, _reports(file))) for file in (change.old, change.new))
    # An error handler that the edit adds has to report something too.
    added = [node for node in _reports(change.new) if (new - old)[_tokens(node)]]
    if old - new or not all(map(_handles_an_error, added)):
        return (
            f"It changes what {change.path} prints for a case, which is part of the harness. Only "
            "the code that works out the answer may change."
        )
    if _uses_of_the_id(change.new) > _uses_of_the_id(change.old):
        return f"It makes {change.path} read a case's id, which exists only in an evaluation."
    return None


def _self_reports(file: FileText) -> list[str]:
    return sorted(line.strip() for line in file.text.splitlines() if _SELF_REPORT.search(line))


def _reports(file: FileText) -> list[Node]:
    """Return the statements that print a reply, and those beside them that fill in its result."""
    statements = [node for node in file.nodes if node.type in _STATEMENTS]
    reads_cases = "stdin" in file.code or "fileinput" in file.code
    prints = [node for node in statements if _prints_a_reply(source_of(node), reads_cases)]
    functions = [_function_of(node) for node in prints]
    return [
        node
        for node in statements
        if node in prints
        or (
            _function_of(node) in functions
            and _SETS_A_RESULT.search(source_of(node))
            and not any(inner.type in _STATEMENTS for inner in list(descendants(node))[1:])
        )
    ]


def _prints_a_reply(statement: str, reads_cases: bool) -> bool:
    if "stderr" in statement or not (_PRINTS.match(statement) or _DUMPS_TO_STDOUT.match(statement)):
        return False
    return bool(_SETS_A_RESULT.search(statement) or (reads_cases and _SERIALISES.search(statement)))


def _function_of(node: Node) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in FUNCTIONS), None)


def _handles_an_error(node: Node) -> bool:
    return any(outer.type in _HANDLERS for outer in ancestors(node))


def _tokens(node: Node) -> str:
    """Return the statement without its layout, so that it can move into a `try`."""
    leaves = (each for each in descendants(node) if not each.children and each.type != "comment")
    return " ".join(map(source_of, leaves)).replace("'", '"').removesuffix(" ;")


def _uses_of_the_id(file: FileText) -> int:
    """Count the reads of the id outside the statements that copy it into a reply."""
    if not _reports(file):
        return 0
    cases = set(_READS_INPUT.findall(file.code))
    code = re.sub(rf"""["']?\bid["']?\s*[:=]\s*{_CASE_ID.pattern}""", "", file.code)
    return sum(name in cases for name in _CASE_ID.findall(code))
