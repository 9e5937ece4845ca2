"""Replaces a string in YAML source."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import yaml

from app.core.text import decode

# YAML reads these as line breaks or refuses them, unless they are escaped.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_ANCHOR_AND_TAG = re.compile(r"([&!]\S*\s+)*")
_BLOCK_HEADER = re.compile(r"[|>][-+\d]*([^\r\n]*)")


def locate(source: str, keys: Sequence[str]) -> yaml.Node:
    """Return the node under these keys. Raises ValueError if there is none."""
    node = _compose(source)
    for key in keys:
        children = _children(node)
        if key not in children:
            raise ValueError(f"the key {key} is not written as text")
        node = children[key]
    return node


def key_lines(content: bytes, path: str) -> dict[str, int]:
    """Return the line of each top-level key of a file."""
    top = _compose(decode(content, path).text)
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    return {key.value: key.start_mark.line + 1 for key, _ in pairs}


def rewritten(source: str, keys: Sequence[str], text: str) -> Iterator[str]:
    """Yield ways to write the source with this string, the least changed first."""
    node = locate(source, keys)
    properties = _ANCHOR_AND_TAG.match(source, node.start_mark.index)
    assert properties
    start, end = properties.end(), node.end_mark.index
    newline, before, old = "\r\n" if "\r\n" in source else "\n", source[:start], source[start:end]
    header = _BLOCK_HEADER.match(old)
    # A block's end mark lies beyond the blank lines that follow it.
    after = source[start + len(re.sub(r"(\r?\n[ \t]*)+\Z", "", old)) if header else end :]
    comment = header[1] if header else ""
    if (header or "\n" in text) and re.match(r"\r?\n|\Z", after):
        line = before.rpartition("\n")[2]
        indented = re.search(r"\n( +)\S", old) if header else None
        indent = indented[1] if indented else " " * (len(line) - len(line.lstrip(" -")) + 2)
        lines = [indent + each if each else "" for each in text.removesuffix("\n").split("\n")]
        chomp = "" if text.endswith("\n") else "-"
        for mark in dict.fromkeys([old[0] if header else "|", "|"]):
            yield before + newline.join([mark + chomp + comment, *lines]) + after
    yield before + quote(text) + comment + after


def quote(text: str) -> str:
    """Return a text as a JSON string, which is valid YAML too."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found.group()):04x}", quoted)


@lru_cache(maxsize=4)
def _compose(source: str) -> yaml.Node:
    node = yaml.compose(source, yaml.SafeLoader)
    assert isinstance(node, yaml.Node)
    return node


def _children(node: yaml.Node) -> dict[str, yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return {str(index): item for index, item in enumerate(node.value)}
    own = {key.value: value for key, value in node.value}
    if merged := own.pop("<<", None):
        for other in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            own = _children(other) | own
    return own
