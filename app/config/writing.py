"""Writes the tables of ratchet.toml."""

from dataclasses import asdict
from typing import Any

import tomlkit
from tomlkit.items import Item

from app.config.reading import AgentConfig

_NO_KEYS = ("replayed_slots", "scorer_files", "holding", "read_tools")


def table_text(name: str, config: AgentConfig) -> str:
    """Return an agent's table, with the keys that differ from their defaults."""
    defaults = asdict(AgentConfig())
    lines = [
        key_line(key, value)
        for key, value in asdict(config).items()
        if value != defaults[key] and key not in _NO_KEYS
    ]
    return "\n".join([table_header(name), *lines, ""])


def table_header(name: str) -> str:
    """Return the line that opens an agent's table."""
    return f"[agents.{tomlkit.key(name).as_string()}]"


def key_line(key: str, value: Any) -> str:
    """Return `key = value` on one line."""
    return f"{tomlkit.key(key).as_string()} = {_inline(value).as_string()}"


def _inline(value: Any) -> Item:
    if not isinstance(value, dict):
        item: Item = tomlkit.item(value)
        return item
    table = tomlkit.inline_table()
    table.update(value)
    return table
