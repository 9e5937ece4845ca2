"""The tool calls that always run: those of other agents, and those that carry a model's answer."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from app.conversations import is_named_like_a_write
from app.domain.drafting.reached_code import ReachedCode, field, first_name, last_name, text_of

CALLS = ("call", "call_expression", "new_expression")
# These make a tool that runs another agent, whose own tools are found with the rest.
AGENT_TOOLS = ("as_tool", "asTool", "AgentTool", "create_handoff_tool", "createHandoffTool")
_MAKES_AGENT = re.compile(r"\w*Agent|create_?\w*[aA]gent|create_supervisor|add_node|addNode")
_RUNS_AGENT = re.compile(r"run(_sync|_async|_streamed)?|a?invoke|generate(Text)?")
_NAME_KEYS = ("name", "agent_name", "agentName")
_TOOL_NAME_KEYS = ("tool_name", "toolName", "tool_name_override", "toolNameOverride", "name")
_ANSWER_KEYS = re.compile(r"response_?(format|model)|(output|result)_?(type|schema)", re.IGNORECASE)
_ANSWER_CALLS = ("with_structured_output", "withStructuredOutput")
_OPTIONS = ("keyword_argument", "pair")


def agent_names(node: Node) -> list[str]:
    """Return the name that a call gives an agent, or a graph's node."""
    callee = _callee(node)
    if _MAKES_AGENT.fullmatch(callee) or "handoff" in callee.lower():
        return _texts(node, _NAME_KEYS, may_be_first="node" in callee.lower())
    return []


def agent_tool_names(code: ReachedCode, node: Node) -> list[str]:
    """Return the name under which a call makes an agent a tool, or renames a handoff."""
    callee = _callee(node)
    if callee not in (*AGENT_TOOLS, "handoff"):
        return []
    if stated := _texts(node, _TOOL_NAME_KEYS, may_be_first=callee != "handoff"):
        return stated
    # Without a name of its own, the tool has the agent's.
    words = re.findall(r"\w+", text_of(node)) if callee in AGENT_TOOLS else []
    return [name for word in words for made in _values(code, word) for name in agent_names(made)]


def answer_names(node: Node) -> list[str]:
    """Return the schemas of a structured answer that a node names. Some are offered as tools."""
    key = text_of(field(node, "name", "key")).strip("\"'") if node.type in _OPTIONS else ""
    if _ANSWER_KEYS.fullmatch(key) or _callee(node) in _ANSWER_CALLS:
        given = text_of(field(node, "value", "arguments"))
        names = re.findall(r"\b[A-Z]\w*\b(?!\s*[(:])", given)
        return [*names, *re.findall(r"""\bname["']?\s*[:=]\s*["']([\w-]+)""", given)]
    return []


def forced_names(node: Node) -> list[str]:
    """Return the tool that a request always forces, which without code is an answer's schema."""
    key = text_of(field(node, "name", "key")).strip("\"'") if node.type in _OPTIONS else ""
    if key not in ("tool_choice", "toolChoice"):
        return []
    names = re.findall(r"""[nN]ame["']?\s*[:=]\s*["']([\w-]+)""", text_of(field(node, "value")))
    return [name for name in names if not is_named_like_a_write(name)]


def runs_an_agent(code: ReachedCode, call: Node) -> bool:
    """Return whether a call runs one of the project's agents."""
    callee = field(call, "function")
    if not _RUNS_AGENT.fullmatch(last_name(callee)):
        return False
    given = field(call, "arguments")
    first = given.named_children[0] if given and given.named_children else None
    agent = first if first_name(callee) in ("Runner", "run") else callee
    return any(_MAKES_AGENT.fullmatch(_callee(each)) for each in _values(code, first_name(agent)))


def _callee(node: Node) -> str:
    """Return `Agent` for `agents.Agent[Context](...)`, and "" for what is no call."""
    callee = text_of(field(node, "function", "constructor")) if node.type in CALLS else ""
    found = re.search(r"([\w$]+)(\[[^()]*\])?$", callee)
    return found[1] if found else ""


def _values(code: ReachedCode, name: str) -> Iterator[Node]:
    return filter(None, (field(each, "right", "value") for each in code.definitions(name)))


def _texts(call: Node, keys: tuple[str, ...], may_be_first: bool) -> list[str]:
    """Return the strings that a call is given under these keys, or else as its first argument."""
    given = arguments.named_children if (arguments := field(call, "arguments")) else []
    options = [
        *given,
        *(inner for it in given if it.type == "object" for inner in it.named_children),
    ]
    values = [
        field(each, "value")
        for each in options
        if each.type in _OPTIONS and text_of(field(each, "name", "key")) in keys
    ]
    return [
        text_of(each).strip("\"'")
        for each in values or given[: int(may_be_first)]
        if each and each.type == "string"
    ]
