"""Writes the tables of ratchet.toml."""

import json
import re
from dataclasses import asdict
from typing import Any

from app.scanner.config import AgentConfig

_NO_KEYS = ("scorer_files",)


def table_text(name: str, config: AgentConfig) -> str:
    """With the keys that differ from their defaults."""
    defaults = asdict(AgentConfig())
    lines = [
        key_line(key, value)
        for key, value in asdict(config).items()
        if value != defaults[key] and key not in _NO_KEYS
    ]
    return "\n".join([table_header(name), *lines, ""])


def table_header(name: str) -> str:
    return f"[agents.{_key(name)}]"


def key_line(key: str, value: Any) -> str:
    return f"{_key(key)} = {_value(value)}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(key_line(*entry) for entry in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    # JSON's escapes are TOML's too, but JSON leaves DEL as it is.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
