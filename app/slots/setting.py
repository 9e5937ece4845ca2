"""Replaces one setting in code or in a data file, such as a model's name or a temperature."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from tree_sitter import Node

from app.core.errors import InvalidInput
from app.slots import yaml_text
from app.slots.address import DATA_SUFFIXES, join_keys, split_address, split_keys
from app.slots.data_files import entries_of, format_of, load
from app.syntax import Language, decode_source, is_notebook, language_of, locate_in_json, parse

Value = str | int | float | bool

_TOML_VALUE = re.compile(
    r'[=,\[]\s*("""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\'|[-+\w.]+)',
    re.DOTALL,
)
_YAML_PROPERTIES = re.compile(r"([&!]\S*\s+)*")
# The fields that hold the name and the value, for each way of naming a value.
_NAMINGS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "object_assignment_pattern": ("left", "right"),
    "keyword_argument": ("name", "value"),
    "default_parameter": ("name", "value"),
    "typed_default_parameter": ("name", "value"),
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    "required_parameter": ("pattern", "value"),
    "pair": ("key", "value"),
}
# What else can stand in an address, to tell two settings of one name apart.
_SURROUNDINGS = {
    "call": "function",
    "call_expression": "function",
    "new_expression": "constructor",
    "function_definition": "name",
    "function_declaration": "name",
    "method_definition": "name",
    "class_definition": "name",
    "class_declaration": "name",
    **{kind: fields[0] for kind, fields in _NAMINGS.items()},
}
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression")
_WORDS = ("integer", "float", "number", "true", "false", "none", "null", "undefined")
_STRINGS = ("string", "template_string")


def with_setting(address: str, content: bytes, value: Value) -> bytes:
    """Return the file with this value at the address. Raises InvalidInput."""
    path, selector = split_address(address)
    file, keys = decode_source(path, content), split_keys(selector)
    try:
        if not keys:
            raise ValueError("it needs a file and a name, as in config.yaml#llm.model")
        if path.lower().endswith(DATA_SUFFIXES):
            return file.encode(_with_key(format_of(path), file.text, keys, value))
        if language_of(path) and not is_notebook(path):
            return file.encode(_with_literal(path, file.text, keys, value))
        raise ValueError("it is not in Python, TypeScript, JavaScript, YAML, JSON or TOML")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{address} cannot be swapped: {error}.") from None


def _with_key(data_format: str, source: str, keys: tuple[str, ...], value: Value) -> str:
    document = load(data_format, source)
    wanted = _replaced(document, keys, value)
    if repr(wanted) == repr(document):
        return source
    for text in _rewritten(data_format, source, keys, value):
        # By repr, since True equals 1.
        with suppress(ValueError):
            if repr(load(data_format, text)) == repr(wanted):
                return text
    raise ValueError("its value cannot be written without changing another, as through an alias")


def _replaced(document: Any, keys: tuple[str, ...], value: Value, depth: int = 0) -> Any:
    if depth == len(keys):
        if isinstance(document, dict | list):
            raise ValueError("it holds a table or a list, and no single value")
        return value
    if keys[depth] not in entries_of(document):
        raise ValueError(f"there is no key {join_keys(keys[: depth + 1])}")
    own_keys = document if isinstance(document, dict) else range(len(document))
    key = next(each for each in own_keys if str(each) == keys[depth])
    changed = copy.copy(document)
    changed[key] = _replaced(document[key], keys, value, depth + 1)
    return changed


def _rewritten(data_format: str, source: str, keys: tuple[str, ...], value: Value) -> Iterator[str]:
    spellings = [json.dumps(value, ensure_ascii=False)]
    if data_format == "json":
        span = locate_in_json(source, keys)
        spans = [(span.start, span.end)]
    elif data_format == "toml":
        # tomllib gives no positions, so each value is tried.
        spans = [found.span(1) for found in _TOML_VALUE.finditer(source)]
    else:
        node = yaml_text.locate(source, keys)
        properties = _YAML_PROPERTIES.match(source, node.start_mark.index)
        assert properties
        start = properties.end()
        spans = [(start, start + len(source[start : node.end_mark.index].rstrip()))]
        if not (isinstance(value, str) and source[start : start + 1] == '"'):
            spellings.insert(0, yaml.safe_dump([value], allow_unicode=True)[2:].rstrip("\n"))
    for start, end in spans:
        for spelling in spellings:
            yield source[:start] + spelling + source[end:]


@dataclass(frozen=True)
class _Place:
    # From the outside in. The last is its own.
    names: tuple[str, ...]
    value: Node

    def fits(self, keys: tuple[str, ...]) -> bool:
        outer = iter(self.names[:-1])
        return self.names[-1] == keys[-1] and all(key in outer for key in keys[:-1])


def _with_literal(path: str, source: str, keys: tuple[str, ...], value: object) -> str:
    """Raises ValueError, with the reason, unless the keys name exactly one literal."""
    is_python, code = language_of(path) is Language.PYTHON, source.encode()
    script = "typescript" if path.lower().endswith("ts") else "tsx"
    node = _find(parse("python" if is_python else script, code), keys)
    old = _text(node)
    if isinstance(value, str):
        new = json.dumps(value, ensure_ascii=False)
        if old[0] == "'" and "'" not in value:
            new = f"'{new[1:-1]}'"
    else:
        new = repr(value) if is_python else json.dumps(value)
    return (code[: node.start_byte] + new.encode() + code[node.end_byte :]).decode()


def _find(root: Node, keys: tuple[str, ...]) -> Node:
    name, _, nth = keys[-1].partition("@")
    keys = (*keys[:-1], name)
    named = [place for place in _places(root, ()) if place.fits(keys)]
    literals = [place for place in named if _is_literal(place.value)]
    if not named:
        raise ValueError(f"nothing in the file is named {'.'.join(keys)}")
    if not literals:
        value = named[0].value
        raise ValueError(
            f"in line {value.start_point[0] + 1} it is computed. Name a literal: text, a number "
            "or a boolean"
        )
    if nth:
        if not (nth.isdecimal() and 1 <= int(nth) <= len(literals)):
            raise ValueError(f"@ must be followed by a number from 1 to {len(literals)}")
        return literals[int(nth) - 1].value
    fitting = [place for place in literals if place.names == keys] or literals
    if len(fitting) > 1:
        choices = ", ".join(
            f"{'.'.join(place.names)} (line {place.value.start_point[0] + 1})" for place in literals
        )
        raise ValueError(f"it could mean {choices}. Name one, or count them as in {name}@2")
    return fitting[0].value


def _places(node: Node, outer: tuple[str, ...]) -> Iterator[_Place]:
    field = _SURROUNDINGS.get(node.type)
    name = node.child_by_field_name(field) if field else None
    # The last word: the name in self.model, "model" and settings["model"] alike.
    words = re.findall(r"[\w$-]+", _text(name)) if name else []
    names = (*outer, *words[-1:])
    value = node.child_by_field_name(_NAMINGS[node.type][1]) if node.type in _NAMINGS else None
    if value and words:
        while value.type in _WRAPPERS:
            value = value.named_children[0]
        yield _Place(names, value)
    for child in node.named_children:
        yield from _places(child, outer if child == name else names)


def _is_literal(node: Node) -> bool:
    if node.type in ("unary_operator", "unary_expression"):
        return node.named_children[0].type in _WORDS
    holes = ("interpolation", "template_substitution")
    is_text = node.type in _STRINGS and not any(part.type in holes for part in node.children)
    return is_text or node.type in _WORDS


def _text(node: Node) -> str:
    return (node.text or b"").decode()
