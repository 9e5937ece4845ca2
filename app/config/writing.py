"""Writes the tables of ratchet.toml."""

from dataclasses import asdict, replace
from typing import Any

import tomlkit
from tomlkit.items import Item

from app.config.reading import AgentConfig, Holding

_NO_KEYS = (
    "replayed_slots",
    "scorer_files",
    "holding",
    "read_tools",
    "output_tools",
    "agent_names",
)


def table_text(name: str, config: AgentConfig) -> str:
    """Return an agent's table, with the keys that differ from their defaults."""
    defaults = asdict(AgentConfig())
    # To list write tools is to hold them back, and an empty list says that there is none.
    if config.holding is Holding.NONE:
        config = replace(config, write_tools=[])
    elif config.holding is Holding.DECLARED:
        del defaults["write_tools"]
    lines = [
        key_line(key, value)
        for key, value in asdict(config).items()
        if (key not in defaults or value != defaults[key]) and key not in _NO_KEYS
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
