"""A system as a tree in the terminal, and its slots by name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from app.core.text import counted
from app.interfaces.cli.agent_table import aligned, cell
from app.interfaces.cli.terminal import out, plain

_VERBS = {
    "handoff": "hands off to",
    "tool": "calls",
    "runs": "runs",
    "unknown": "has",
    "guardrail": "is guarded by",
    "next": "then",
}
_Agent = dict[str, Any]


@dataclass(frozen=True)
class _Row:
    verb: str
    target: str
    # Whether the target's own links are shown below it.
    is_child: bool


def print_system(agent: _Agent) -> None:
    """Print the graph of an agent's system, and the slots that Go may rewrite."""
    system, slots = agent["system"], agent["slots"]
    members = sum(node["kind"] == "agent" for node in system["nodes"]) if system else 1
    sizes = [*([counted(members, "agent")] if members > 1 else []), counted(len(slots), "prompt")]
    out.print(Text("\n") + cell(agent["name"], "bold") + plain(f": {', '.join(sizes)}"))
    if system:
        parents = _parents(system)
        first = _rows(system, system["nodes"][0]["name"], parents)
        out.print(*_branches(system, first, "", parents), sep="\n")
    rows = [
        [cell(f"  {each['name']}"), cell(each["kind"], "dim"), cell(each["slot"])] for each in slots
    ]
    if rows:
        headings = [plain(each, "bold") for each in ("  Prompt", "Kind", "Address")]
        out.print(*([""] if system else []), *aligned([headings, *rows]), sep="\n")


def _parents(system: dict[str, Any]) -> dict[str, str | None]:
    """Return for each node the one under which it is shown: the first on a shortest way to it."""
    parents: dict[str, str | None] = {system["nodes"][0]["name"]: None}
    for node in system["nodes"]:
        # A node that no known link leads to is shown under the entry.
        parents.setdefault(node["name"], system["nodes"][0]["name"])
        for link in system["links"]:
            if link["source"] == node["name"]:
                parents.setdefault(link["target"], node["name"])
    return parents


def _branches(
    system: dict[str, Any], rows: list[_Row], indent: str, parents: dict[str, str | None]
) -> Iterator[Text]:
    followed = set()
    # A sequence is a list: what follows the last row stands below it, and not inside it.
    while rows and rows[-1].is_child and (rows[-1].verb == "then" or len(rows) == 1):
        after = [row for row in _rows(system, rows[-1].target, parents) if row.verb == "then"]
        if len(after) != 1:
            break
        followed.add(rows[-1].target)
        rows += after
    for number, row in enumerate(rows, 1):
        stem, below = ("└─ ", "   ") if number == len(rows) else ("├─ ", "│  ")
        shown = cell(row.target, "" if row.is_child else "dim")
        yield plain(f"{indent}{stem}{row.verb} ", "dim") + shown
        inner = _rows(system, row.target, parents) if row.is_child else []
        inner = [each for each in inner if each.verb != "then" or row.target not in followed]
        yield from _branches(system, inner, indent + below, parents)


def _rows(system: dict[str, Any], name: str, parents: dict[str, str | None]) -> list[_Row]:
    links = [each for each in system["links"] if each["source"] == name]
    verbs = {each["target"]: _VERBS[each["kind"]] for each in links}
    children = [child for child, parent in parents.items() if parent == name]
    rows = [_Row(verbs.get(child, _VERBS["unknown"]), child, is_child=True) for child in children]
    # Those that are shown elsewhere share a line.
    for verb in dict.fromkeys(verbs.values()):
        others = [each for each in verbs if verbs[each] == verb and each not in children]
        rows += [_Row(verb, ", ".join(others), is_child=False)] if others else []
    return sorted(rows, key=lambda row: list(_VERBS.values()).index(row.verb))
