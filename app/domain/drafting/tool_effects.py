"""Judges from a tool's code whether it may change something. Doubt counts as a write."""

import re

from tree_sitter import Node

from app.conversations import is_named_like_a_read
from app.domain.drafting.agent_calls import CALLS, runs_an_agent
from app.domain.drafting.reached_code import (
    ASSIGNMENTS,
    CLASSES,
    FUNCTIONS,
    NAMES,
    ReachedCode,
    descendants,
    field,
    first_name,
    last_name,
    text_of,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE_FUNCTIONS = _words("""
    abs all any bool cast deepcopy dict divmod enumerate filter float format frozenset hasattr int
    isinstance iter len list map max min next ord pow print range repr reversed round set sorted
    str sum timedelta tuple zip Command Counter Decimal Field Path date datetime defaultdict
    Array Boolean Date Map Number RegExp Set String URL URLSearchParams encodeURIComponent isNaN
    parseFloat parseInt
""")
_PURE_CLASSES = re.compile(r"\w*(Error|Exception)|Progress\w*Event")
_PURE_MODULES = _words("""
    console datetime logger logging math random re statistics string z Intl JSON Math Number
""")
_PURE_METHODS = _words("""
    capitalize casefold copy count decode dumps encode endswith exists find format get getenv
    group index is_file isdigit isoformat items join json keys load loads lower lstrip
    model_dump model_dump_json partition raise_for_status read read_text readlines removeprefix
    removesuffix replace rstrip split splitlines startswith strftime strip title upper values
    cursor fetchall fetchone
    at charAt concat endsWith entries every filter findIndex flat flatMap forEach from
    fromEntries getTime has includes indexOf isArray map match now reduce replaceAll slice some
    startsWith substring test text toFixed toISOString toLocaleString toLowerCase toString
    toUpperCase trim
""")
# Harmless on a list or a dictionary that the function made itself.
_MUTATING_METHODS = _words("add append extend insert pop push reverse set setdefault sort update")
_NEW_VALUE = re.compile(r"[\[{\"'`]|(new |(copy\.)?deepcopy\(|dict\(|list\(|set\(|sorted\()")
_CONTEXT_TYPE = re.compile(r"Context|ToolRuntime")
# Not its `deps` or a client in it, which may stand for a database.
_CONTEXT_PART = re.compile(r"\w+(\.(context|state))*")
_SYSTEM_CALL = re.compile(r"(shutil|subprocess|os)\.(?!path\.|environ\.get|getenv)")
_CHANGES = (*ASSIGNMENTS, "augmented_assignment", "augmented_assignment_expression")
_MEMBERS = ("attribute", "subscript", "member_expression", "subscript_expression")
_LAMBDAS = ("arrow_function", "function_expression", "lambda")


def may_write(code: ReachedCode, tool: Node, name: str) -> bool:
    """Tell whether this code, or a function of the project that it uses, does more than read.

    A lookup may note what it found in the run's own context, which is no part of the world.
    """
    keeps_notes = is_named_like_a_read(name) and bool(_contexts(tool))
    pending = [tool]
    for function in pending:
        body = function if function.type not in FUNCTIONS else field(function, "body") or function
        nodes = list(descendants(body))
        contexts = _contexts(function, function != tool) if keeps_notes else set()
        for node in nodes:
            if not _is_note(node, contexts) and (
                _changes_state(node, nodes)
                or (node.type in CALLS and node != tool and not _is_harmless(code, node, nodes))
            ):
                return True
            if node.type in NAMES:
                pending += [each for each in _functions(code, text_of(node)) if each not in pending]
    return False


def _contexts(function: Node, is_helper: bool = False) -> set[str]:
    """Return the names by which a function has the run's context, or its state."""
    parameters = field(function, "parameters")
    names = {
        first_name(each)
        for each in (parameters.named_children if parameters else [])
        if _CONTEXT_TYPE.search(text_of(field(each, "type")))
        or (is_helper and first_name(each) in ("ctx", "context"))
    }
    for node in descendants(function):
        value = text_of(field(node, "right", "value")) if node.type in ASSIGNMENTS else ""
        if _CONTEXT_PART.fullmatch(value) and value.partition(".")[0] in names:
            names.add(text_of(field(node, "left", "name")))
    return names


def _is_note(node: Node, contexts: set[str]) -> bool:
    """Return whether a node sets a field of the context, or reports progress through it."""
    target = field(node, "left") if node.type in _CHANGES else None
    if node.type in CALLS and last_name(field(node, "function")) == "stream":
        target = field(node, "function")
    if target is None or target.type not in _MEMBERS or first_name(target) not in contexts:
        return False
    return bool(_CONTEXT_PART.fullmatch(text_of(target.named_children[0])))


def _functions(code: ReachedCode, name: str) -> list[Node]:
    """For a class, that is its constructor."""
    found = []
    for each in code.definitions(name):
        value = field(each, "value", "right")
        if each.type in FUNCTIONS or (value and value.type in _LAMBDAS):
            found.append(each)
        elif each.type in CLASSES:
            methods = (inner for inner in descendants(each) if inner.type in FUNCTIONS)
            found += [
                method
                for method in methods
                if text_of(field(method, "name")) in ("__init__", "constructor")
            ]
    return found


def _changes_state(node: Node, scope: list[Node]) -> bool:
    if node.type in ("global_statement", "nonlocal_statement", "delete_statement"):
        return True
    if node.type == "unary_expression":
        return first_name(node) == "delete"
    target = field(node, "left", "argument")
    if node.type not in (*_CHANGES, "update_expression") or not target:
        return False
    if target.type in _MEMBERS:
        return not _is_made_here(first_name(target), scope)
    # In JavaScript, a name that the function did not declare belongs to its module.
    declared = (each for each in scope if each.type == "variable_declarator")
    is_javascript = node.type.endswith("_expression")
    return is_javascript and text_of(target) not in (
        text_of(field(each, "name")) for each in declared
    )


def _is_made_here(name: str, scope: list[Node]) -> bool:
    return any(
        each.type in ASSIGNMENTS
        and text_of(field(each, "left", "name")) == name
        and _NEW_VALUE.match(text_of(field(each, "right", "value")))
        for each in scope
    )


def _is_harmless(code: ReachedCode, call: Node, scope: list[Node]) -> bool:
    callee = field(call, "function", "constructor")
    name, owner = last_name(callee), first_name(callee)
    arguments = text_of(field(call, "arguments"))
    if _SYSTEM_CALL.match(text_of(callee)):
        return False
    if runs_an_agent(code, call):
        return True
    if name == "open":
        return not re.search(r"""["'][rbt]*[wax+][bt+]*["']|mode\s*=\s*\w""", arguments)
    if name == "fetch":
        given = field(call, "arguments")
        has_options = given and len(given.named_children) > 1
        is_get = re.search(r",\s*\{", arguments) and not re.search(r"method|\.\.\.", arguments)
        return bool(is_get or not has_options)
    if name in ("execute", "query"):
        return bool(re.match(r"""\(\s*["'`]+\s*select\b[^;]*$""", arguments, re.IGNORECASE))
    is_method = callee is not None and callee.type in _MEMBERS
    if is_method and name in _MUTATING_METHODS:
        return _is_made_here(owner, scope)
    # The project's own functions are judged in their turn.
    if _is_the_projects(code, call, name, owner if is_method else None):
        return True
    if is_method:
        return name in _PURE_METHODS or owner in _PURE_MODULES
    return name in _PURE_FUNCTIONS or bool(_PURE_CLASSES.fullmatch(name))


def _is_the_projects(code: ReachedCode, call: Node, name: str, owner: str | None) -> bool:
    """A wrapper often has the name of what it calls, as in `def lookup(): crm.lookup()`."""
    own = [
        *_functions(code, name),
        *(each for each in code.definitions(name) if each.type in CLASSES),
    ]
    if owner is None or owner in code.module_names:
        return bool(own)
    return any(
        call not in descendants(each) and any(above.type in CLASSES for above in _ancestors(each))
        for each in own
    )


def _ancestors(node: Node) -> list[Node]:
    return [node.parent, *_ancestors(node.parent)] if node.parent else []
