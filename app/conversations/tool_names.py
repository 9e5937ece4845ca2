"""Compares the names of tools, and tells what a name says of a tool's effects."""

import re

_WRITING_VERBS = re.compile(
    "add|apply|approve|archive|assign|book|buy|cancel|change|charge|close|commit|create|delete"
    "|deploy|edit|exec|execute|insert|issue|modify|move|notify|pay|place|post|publish|purchase|push"
    "|put|refund|register|remove|rename|reserve|reset|run|save|schedule|sell|send|set|submit|sync"
    "|transfer|update|upload|write"
)
_READING_WORDS = re.compile("details|fetch|find|get|info|list|lookup|read|search|show|status|view")
# The server or plugin that a framework puts first: `mcp__shop__`, `shop.` or `Shop-`.
_NAMESPACE = re.compile(r".*(__|[.:/])|[A-Z]\w*-|\w+-(?=\w+_)")


def is_named_like_a_write(name: str) -> bool:
    """Return whether a tool's name starts with a verb such as `send` or `delete`."""
    return any(map(_WRITING_VERBS.fullmatch, _words(name)[:1]))


def is_named_like_a_read(name: str) -> bool:
    """Return whether a tool's name has a word such as `get` or `status`, and no writing verb."""
    words = _words(name)
    return any(map(_READING_WORDS.fullmatch, words)) and not any(
        map(_WRITING_VERBS.fullmatch, words)
    )


def plain_tool_name(name: str) -> str:
    """Return a name without its case and separators, which frameworks change."""
    return re.sub(r"[\W_]", "", name.lower())


def is_same_tool(called: str, listed: str) -> bool:
    """Return whether a model's name for a tool is a listed one, perhaps behind a namespace."""
    namespace = _NAMESPACE.match(called)
    forms = (called, called[namespace.end() if namespace else 0 :])
    return plain_tool_name(listed) in map(plain_tool_name, forms)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)]
