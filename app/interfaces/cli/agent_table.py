"""Agents as a table, from a scan or from the service."""

from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.core.text import counted
from app.interfaces.cli.terminal import out, plain

_SHOWN_PROMPTS = 3
# Piped output is not wrapped, so that each path stays whole.
_PIPED_WIDTH = 10_000


def print_agents(agents: list[dict[str, Any]], with_total: bool = True) -> None:
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Agent", "Framework", "Model", "Defined at", "Prompt"):
        table.add_column(heading, overflow="fold")
    for agent in agents:
        state = "excluded" if agent.get("excluded") else "" if agent.get("active", True) else "gone"
        table.add_row(
            plain(agent["name"], "bold") + plain(state and f" ({state})", "yellow"),
            plain(agent["framework"] or ""),
            plain(agent["model"] or ""),
            plain(_place(agent) if agent["path"] else ""),
            _prompts(agent),
        )
    console = out if out.is_terminal else Console(width=_PIPED_WIDTH)
    console.print(table, soft_wrap=False)
    editable = sum(bool(agent["prompts"]) for agent in agents)
    total = f"\n{counted(len(agents), 'agent')}, {editable:,} with a prompt that Ratchet can edit."
    out.print(total if with_total else "")


def _prompts(agent: dict[str, Any]) -> Text:
    places = [
        f"line {each['line']}" if each["path"] == agent["path"] and each["line"] else _place(each)
        for each in agent["prompts"]
    ]
    places = list(dict.fromkeys(places))
    if len(places) > _SHOWN_PROMPTS:
        places[_SHOWN_PROMPTS - 1 :] = [f"and {len(places) - _SHOWN_PROMPTS + 1} more"]
    return plain("\n".join(places)) if places else plain("not found", "dim")


def _place(site: dict[str, Any]) -> str:
    return f"{site['path']}:{site['line']}" if site["line"] else str(site["path"])
