"""One setting in one file, such as a model's name or a temperature."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from app.core.errors import InvalidInput
from app.slots import yaml_text
from app.slots.address import DATA_SUFFIXES, join_keys, split_address, split_keys
from app.slots.code_settings import with_literal
from app.slots.data_files import entries_of, format_of, load
from app.syntax import decode_source, is_notebook, language_of, locate_in_json

Value = str | int | float | bool

_TOML_VALUE = re.compile(
    r'[=,\[]\s*("""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\'|[-+\w.]+)',
    re.DOTALL,
)
_YAML_PROPERTIES = re.compile(r"([&!]\S*\s+)*")


def with_setting(address: str, content: bytes, value: Value) -> bytes:
    """The file with this value at the address, and no other change. Raises InvalidInput."""
    path, selector = split_address(address)
    file, keys = decode_source(path, content), split_keys(selector)
    try:
        if not keys:
            raise ValueError("it needs a file and a name, as in config.yaml#llm.model")
        if path.lower().endswith(DATA_SUFFIXES):
            return file.encode(_with_key(format_of(path), file.text, keys, value))
        if language_of(path) and not is_notebook(path):
            return file.encode(with_literal(path, file.text, keys, value))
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
