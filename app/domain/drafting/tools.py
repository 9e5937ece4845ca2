"""The tools that a run of an agent can execute, also those of its handoffs and sub-agents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field as dataclass_field

from tree_sitter import Node

from app.conversations import is_named_like_a_write
from app.domain.drafting.agent_calls import (
    AGENT_TOOLS,
    CALLS,
    agent_names,
    agent_tool_names,
    answer_names,
    forced_names,
)
from app.domain.drafting.reached_code import (
    ASSIGNMENTS,
    CLASSES,
    FUNCTIONS,
    ReachedCode,
    descendants,
    field,
    last_name,
    text_of,
)
from app.domain.drafting.tool_effects import may_write
from app.scanner import Codebase

_OPTION = re.compile(r"(allowed_?)?tools|functions|toolsets|mcp_?servers", re.IGNORECASE)
# Functions that take tools, each with the position of that argument.
_TAKES_TOOLS = {
    **dict.fromkeys(("ToolNode", "bind_tools", "bindTools"), 0),
    **dict.fromkeys(("create_react_agent", "create_agent", "create_tool_calling_agent"), 1),
}
_ADDS_TOOLS = re.compile(r"\btools\.(append|extend|push)$|\.(add_tool|register_function)$")
_DECORATOR = re.compile(r"@[\w.]*(tool|kernel_function|register_for_execution)", re.IGNORECASE)
_WRAPPERS = re.compile(r"tool|function_tool|createTool|from_\w+|(Dynamic|Structured|Function)*Tool")
_STATED_NAME = re.compile(r"""\b(?:name|name_override|id)["']?\s*[:=]\s*["']([\w.-]+)["']""")
# `@tool("Find orders")`, or a class's `name: str = "Find orders"`.
_DECORATORS_NAME = re.compile(r"""@[\w.]*tool\(\s*["']([^"'\n]+)["']""")
_CLASS_NAME = re.compile(r"""(?m)^\s*name\s*(?::\s*\w+\s*)?=\s*["']([^"'\n]+)["']""")
_NO_SCHEMAS = ("None", "True", "False")
_HOSTED_READS = re.compile(
    r"(web|file|google)_?search(_?(tool|preview))?|Read|Grep|Glob|exit_loop", re.IGNORECASE
)
_LISTS = ("list", "tuple", "array", "list_splat", "spread_element", "binary_operator")
_SEE_THROUGH = ("await", "await_expression", "parenthesized_expression", "as_expression")
_NOTHING = ("none", "null", "undefined", "comment")
_DEEPEST = 6

# A tool's name, and its code if the project holds that.
_Tool = tuple[str, Node | None]


@dataclass
class ToolSurvey:
    """What an agent's code says of its tools."""

    # Each tool's name, and whether it may change something.
    writes: dict[str, bool] = dataclass_field(default_factory=dict)
    # Whether a tool's code is not in the project, so that its name may be unknown too.
    is_incomplete: bool = False
    agents: list[str] = dataclass_field(default_factory=list)
    # The tools that run an agent, and those through which a model gives its answer.
    agent_tools: list[str] = dataclass_field(default_factory=list)
    outputs: list[str] = dataclass_field(default_factory=list)
    # The tools that ratchet.toml lists, and no file of the project names.
    unmentioned: list[str] = dataclass_field(default_factory=list)

    def add(self, other: "ToolSurvey") -> None:
        """Add what was found from another start."""
        for name, writes in other.writes.items():
            self.writes[name] = writes or self.writes.get(name, False)
        self.is_incomplete |= other.is_incomplete
        self.agents = list(dict.fromkeys([*self.agents, *other.agents]))
        self.agent_tools = sorted({*self.agent_tools, *other.agent_tools})
        self.outputs = sorted({*self.outputs, *other.outputs})


def survey_tools(codebase: Codebase, path: str, anchor: str) -> ToolSurvey:
    """Return the tools that the code at an anchor can reach, and which of them may write."""
    code, survey = ReachedCode(codebase, path, anchor), ToolSurvey()
    nodes = [each for statement in code.statements for each in descendants(statement)]
    forced = {name for node in nodes for name in forced_names(node)}
    for node in nodes:
        survey.agents += agent_names(node)
        survey.agent_tools += agent_tool_names(code, node)
        survey.outputs += [name for name in answer_names(node) if name not in _NO_SCHEMAS]
        for name, body in _tools_at(code, node):
            is_harmless = name in forced or bool(_HOSTED_READS.fullmatch(name))
            writes = may_write(code, body, name) if body else not is_harmless
            survey.is_incomplete |= writes and not body
            writes = writes or is_named_like_a_write(name)
            survey.writes[name] = survey.writes.get(name, False) or writes
    return survey


def _tools_at(code: ReachedCode, node: Node) -> Iterator[_Tool]:
    if node.type == "decorated_definition":
        decorators = [text_of(each) for each in node.named_children if each.type == "decorator"]
        if any(map(_DECORATOR.match, decorators)) and (function := field(node, "definition")):
            yield _defined(function)
    elif node.type in CLASSES:
        if re.search(r"\w*Tool\b", text_of(node).partition("\n")[0].partition("(")[2]):
            yield _defined(node)
    else:
        value = _value_given_as_tools(node)
        variable = last_name(value) if re.fullmatch(r"[\w$.]+", text_of(value)) else None
        for name, body in _tools_in(code, value, "", _DEEPEST):
            yield _held_by(name) if name == variable and not body else name, body


def _held_by(variable: str) -> str:
    """Return what the plan calls tools that a variable holds only at run time."""
    return f"those in `{variable}`"


def _value_given_as_tools(node: Node) -> Node | None:
    if node.type in ("keyword_argument", "pair"):
        key = text_of(field(node, "name", "key")).strip("\"'")
        return field(node, "value") if _OPTION.fullmatch(key) else None
    if node.type == "shorthand_property_identifier":
        return node if _OPTION.fullmatch(text_of(node)) else None
    if node.type in ASSIGNMENTS:
        return field(node, "right") if text_of(field(node, "left")).endswith(".tools") else None
    if node.type in CALLS:
        callee = field(node, "function", "constructor")
        position = 0 if _ADDS_TOOLS.search(text_of(callee)) else _TAKES_TOOLS.get(last_name(callee))
        given = [each for each in _arguments(node) if each.type != "keyword_argument"]
        return given[position] if position is not None and position < len(given) else None
    return None


def _tools_in(code: ReachedCode, value: Node | None, name: str, depth: int) -> Iterator[_Tool]:
    """`name` is that of the variable or key which holds the value."""
    if value is None or value.type in _NOTHING:
        return
    if not depth:
        yield _held_by(name or last_name(value)), None
    elif value.type in (*_LISTS, *_SEE_THROUGH):
        inner = value.named_children[:1] if value.type in _SEE_THROUGH else value.named_children
        for each in inner:
            yield from _tools_in(code, each, name if value.type in _SEE_THROUGH else "", depth)
    elif value.type in ("object", "dictionary"):
        yield from _tools_in_table(code, value, name, depth)
    elif value.type in CALLS:
        yield from _tools_of_call(code, value, name, depth)
    elif value.type == "string":
        yield from _tools_named(code, text_of(value).strip("\"'"), depth)
    elif last_name(value) and re.fullmatch(r"[\w$.]+", text_of(value)):
        yield from _tools_named(code, last_name(value), depth)
    else:
        yield _held_by(name) if name else "tools that are chosen at run time", None


def _tools_named(code: ReachedCode, name: str, depth: int) -> Iterator[_Tool]:
    if not (definitions := code.definitions(name)):
        yield name, None
    for each in definitions:
        value = field(each, "right", "value")
        if each.type in (*FUNCTIONS, *CLASSES):
            yield _defined(each)
        elif value and value.type in ("arrow_function", "function_expression", "lambda"):
            yield name, value
        else:
            yield from _tools_in(code, value, name, depth - 1)


def _tools_in_table(code: ReachedCode, table: Node, name: str, depth: int) -> Iterator[_Tool]:
    """A table is one tool, one tool's schema, or tools by their names."""
    entries = {
        text_of(field(each, "key", "name") or each).strip("\"'"): field(each, "value") or each
        for each in table.named_children
    }
    stated = _STATED_NAME.search(text_of(table))
    if "execute" in entries:
        yield stated[1] if stated and not name else name, table
    elif entries.keys() & {"type", "name"}:
        kind = text_of(entries.get("type")).strip("\"'")
        yield from _tools_named(code, stated[1] if stated else kind, depth - 1)
    else:
        for key, value in entries.items():
            yield from _tools_in(code, value, key, depth - 1)


def _tools_of_call(code: ReachedCode, call: Node, name: str, depth: int) -> Iterator[_Tool]:
    callee = last_name(field(call, "function", "constructor"))
    if callee in AGENT_TOOLS:
        return
    if any(each.type in CLASSES for each in code.definitions(callee)):
        yield from _tools_named(code, callee, depth - 1)
    elif not _WRAPPERS.fullmatch(callee):
        yield callee if _HOSTED_READS.fullmatch(callee) or not name else name, None
    elif any(
        each.type.endswith(("function", "method_definition", "lambda"))
        for each in descendants(call)
    ):
        stated = _STATED_NAME.search(text_of(call))
        yield stated[1] if stated else name or callee, call
    else:
        # The function is given by its name, first or under one of these keys.
        options = (each for each in descendants(call) if each.type in ("keyword_argument", "pair"))
        keys = ("execute", "func", "fn", "function", "coroutine", "on_invoke_tool")
        given = [
            field(each, "value") for each in options if text_of(field(each, "name", "key")) in keys
        ]
        given = given or [
            each for each in _arguments(call)[:1] if each.type in ("identifier", "attribute")
        ]
        for each in given:
            yield from _tools_in(code, each, name, depth - 1)
        yield from [] if given else [(name or callee, None)]


def _defined(definition: Node) -> _Tool:
    """A decorator or a class may state another name for the model."""
    parent = definition.parent
    is_decorated = parent is not None and parent.type == "decorated_definition"
    head = text_of(parent).removesuffix(text_of(definition)) if is_decorated else ""
    stated = _STATED_NAME.search(head) or _DECORATORS_NAME.search(head)
    if definition.type in CLASSES:
        stated = _CLASS_NAME.search(text_of(definition))
    return stated[1].replace(" ", "_") if stated else text_of(field(definition, "name")), definition


def _arguments(call: Node) -> list[Node]:
    arguments = field(call, "arguments")
    return arguments.named_children if arguments else []
