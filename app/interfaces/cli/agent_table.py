"""Agents as a table, from a scan or from the service. No path or name is ever cut in two."""

import posixpath
from collections import defaultdict
from typing import Any

from rich.text import Text

from app.core.text import counted, first_of
from app.interfaces.cli.terminal import out, plain

_SHOWN_LINES = 3
_SHOWN_FILES = 3
_GAP = 3


_Agent = dict[str, Any]
_Row = list[Text]


def print_agents(agents: list[_Agent], with_total: bool = True) -> None:
    """Print agents as a table, or file by file where the terminal is too narrow for that."""
    lines = _table(agents)
    if out.is_terminal and max(line.cell_len for line in lines) > out.width:
        lines = _by_file(agents)
    editable = sum(any(each["line"] for each in agent["prompts"]) for agent in agents)
    total = f"\n{counted(len(agents), 'agent')}, {editable:,} with a prompt that Ratchet can edit."
    out.print(*lines, total if with_total else "", sep="\n")


def print_skipped(skipped: list[dict[str, str]]) -> None:
    """Print the paths that a scan did not read, by reason."""
    by_reason = defaultdict(list)
    for each in skipped:
        by_reason[each["reason"]].append(each["path"])
    if skipped:
        out.print(f"\nSkipped {counted(len(skipped), 'path')}:")
    for reason, paths in by_reason.items():
        more = f" and {len(paths) - _SHOWN_FILES:,} more" if len(paths) > _SHOWN_FILES else ""
        out.print(plain(f"  {', '.join(paths[:_SHOWN_FILES])}{more}:"), plain(reason, "dim"))


def _table(agents: list[_Agent]) -> list[Text]:
    rows = [
        [*_cells(agent), cell(_place(agent)), cell("; ".join(_prompts(agent)))] for agent in agents
    ]
    headings = [
        plain(each, "bold") for each in ("Agent", "Framework", "Model", "Defined at", "Prompt")
    ]
    heading, *lines = aligned([headings, *rows])
    return [heading, Text("─" * max(line.cell_len for line in (heading, *lines))), *lines]


def _by_file(agents: list[_Agent]) -> list[Text]:
    """Return the agents' lines under the file that defines them."""
    by_path = defaultdict(list)
    for agent in agents:
        by_path[agent["path"]].append(agent)
    lines = []
    for path, of_file in by_path.items():
        lines += [Text(), cell(path or "Not in the code", "cyan")]
        rows = [[cell(f"{agent['line'] or '':>5}", "dim"), *_cells(agent)] for agent in of_file]
        for agent, line in zip(of_file, aligned(rows), strict=True):
            prompts = _prompts(agent, near=posixpath.dirname(path or ""))
            shown = [plain("prompt: ", "dim") + cell(prompt) for prompt in prompts]
            beside = line + " " * _GAP + shown[0]
            fits = len(shown) == 1 and beside.cell_len <= out.width
            lines += [beside] if fits else [line, *(Text(" " * 10) + each for each in shown)]
    return lines[1:]


def _cells(agent: _Agent) -> _Row:
    state = "excluded" if agent.get("excluded") else "" if agent.get("active", True) else "gone"
    name = cell(agent["name"], "bold") + plain(state and f" ({state})", "yellow")
    return [name, cell(agent["framework"]), cell(agent["model"])]


def cell(text: str | None, style: str = "") -> Text:
    """Return a text on one line, as a cell of a table."""
    return Text().append(plain((text or "").replace("\n", " ").replace("\t", " "), style))


def aligned(rows: list[_Row]) -> list[Text]:
    """Return each row as a line, with its cells in columns."""
    widths = [max(each.cell_len for each in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = Text()
        for each, width in zip(row, widths, strict=True):
            line += each + " " * (width and width + _GAP - each.cell_len)
        line.rstrip()
        lines.append(line)
    return lines


def _prompts(agent: _Agent, near: str = "") -> list[str]:
    """Return where an agent's prompts are, one text a file. Paths below `near` start with ./"""
    lines_by_path: defaultdict[str, set[int]] = defaultdict(set)
    for prompt in agent["prompts"]:
        lines_by_path[prompt["path"]].update(filter(None, [prompt["line"]]))
    places = []
    for path, lines in lines_by_path.items():
        numbers = first_of(sorted(lines), _SHOWN_LINES)
        if lines and path == agent["path"]:
            places.append(f"{'line' if len(lines) == 1 else 'lines'} {numbers}")
        else:
            shown = f".{path[len(near) :]}" if near and path.startswith(f"{near}/") else path
            places.append(f"{shown}:{numbers}" if lines else f"{shown} (not detected)")
    if len(places) > _SHOWN_FILES:
        places[_SHOWN_FILES - 1 :] = [f"{len(places) - _SHOWN_FILES + 1} more files"]
    return places or ["not found"]


def _place(agent: _Agent) -> str | None:
    return f"{agent['path']}:{agent['line']}" if agent["line"] else agent["path"]
