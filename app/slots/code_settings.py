"""A setting in Python or TypeScript: a literal given to a variable, an argument or a key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from app.syntax import Language, language_of, parse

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


@dataclass(frozen=True)
class _Place:
    # From the outside in. The last is its own.
    names: tuple[str, ...]
    value: Node

    def fits(self, keys: tuple[str, ...]) -> bool:
        outer = iter(self.names[:-1])
        return self.names[-1] == keys[-1] and all(key in outer for key in keys[:-1])


def with_literal(path: str, source: str, keys: tuple[str, ...], value: object) -> str:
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
