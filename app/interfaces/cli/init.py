"""ratchet init: writes a commented ratchet.toml for the agents in a folder."""

import re
from contextlib import suppress
from pathlib import Path

import click

from app.config import AUTOMATIC_SETUP, CONFIG_FILE, DRAFTED_RUN, key_line, table_header
from app.core.errors import Conflict, InvalidInput
from app.core.folders import existing_folder
from app.core.model_names import DEFAULT_LOCAL_MODEL
from app.core.text import counted
from app.integrations.case_files import is_named_like_cases, likely_case_files, read_case_file
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import print_json, print_out
from app.scanner import FoundAgent, distinct_names, scan, walk
from app.syntax import Language, language_of

_HEAD = """\
# How Ratchet measures the agents of this project. It reads the committed version of this file.
# Go drafts what is left out here, and tells you what it drafted.
"""
_RUN = """\
# "auto" has Go draft a runner. Or give a command that reads lines of {"id", "input"} and prints
# lines of {"id", "output"}, or `callable = "module:function"`.
# With neither, Ratchet measures the prompt alone."""
_PLACEHOLDER = FoundAgent("my_agent", "", 1, "")


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default=".")
@json_option
def init(path: Path, as_json: bool) -> None:
    """Write a commented ratchet.toml for the agents in PATH. Needs no service."""
    folder = existing_folder(path)
    file = folder / CONFIG_FILE
    if file.exists() or file.is_symlink():
        raise Conflict(f"{file} exists, and Ratchet overwrites nothing. Edit it, or move it away.")
    found = scan(folder)
    both = [*found.agents, *found.teams]
    # Go takes a system from its entry, so its other members need no table.
    agents = [agent for agent in both if agent.is_entry]
    names = [name for name, agent in zip(distinct_names(both), both, strict=True) if agent.is_entry]
    paths = [found for found in walk(folder) if isinstance(found, str)]
    tables = [
        _table(name, agent, paths, _case_file(folder, paths, agent), is_alone=len(agents) == 1)
        for name, agent in zip(names, agents, strict=True)
    ]
    with file.open("x", encoding="utf-8") as new:
        new.write("\n".join([_HEAD, *(tables or [_placeholder(paths)])]))
    if as_json:
        print_json({"path": str(file), "agents": names})
    elif agents:
        print_out(f"Wrote {file} for {counted(len(names), 'agent')}: {', '.join(names)}.")
        print_out("Check it, commit it, and run: ratchet optimize")
    else:
        print_out(f"No agent was found, so {file} holds an example to fill in.")


def _table(
    name: str, agent: FoundAgent, paths: list[str], cases: str | None, is_alone: bool
) -> str:
    is_python = language_of(agent.path) is not Language.TYPESCRIPT
    slots = list(dict.fromkeys(site.slot for site in agent.slots))
    owned = dict.fromkeys([agent.path, *(site.path for site in agent.slots), *agent.tool_paths])
    # A list would keep Go from a tool or a member that is added later.
    is_detected = agent.slots != agent.prompts
    provided = f"{agent.variables[0]} and the like" if agent.variables else "its provider's"
    lines = [
        _comment(f"{agent.framework}, in {agent.path}, line {agent.line}"),
        table_header(name),
        _RUN,
        key_line("run", DRAFTED_RUN),
        _comment("What Go may rewrite: files, keys in them, or strings in code."),
        *([_comment("Without it, Go takes all that `ratchet scan` lists.")] if is_detected else []),
        _key("prompts", slots or ["prompt.txt"], is_set=bool(slots) and not is_detected),
        _comment(
            "100 or more rows of `input` and `expected`. Else traces or Ratchet's model give cases."
        ),
        _key("cases", cases or "cases.csv", is_set=bool(cases) and is_alone),
        _comment("exact, contains, regex, json, numeric, judge or command. Else it is inferred."),
        _key("scorer", "exact"),
        _comment(f'Secrets that it is granted. With "auto" it also gets {provided}.'),
        _key("env", ["SEARCH_API_KEY"]),
        _comment("A model that Ratchet serves to it, as OPENAI_BASE_URL."),
        _key("model", DEFAULT_LOCAL_MODEL),
        _comment(f"What code edits may change beside {', '.join(owned) or 'its prompts'}."),
        _key("owns", ["lib"]),
        _comment("Installs its dependencies, where the project has no environment of its own."),
        _key("setup", AUTOMATIC_SETUP),
        _comment("Ignored files that it needs."),
        _key("copy", [".env"]),
        _comment("Commands that must still pass after a change."),
        _key("checks", ["pytest -q" if is_python else "npm test"]),
    ]
    return "\n".join([*lines, ""])


def _placeholder(paths: list[str]) -> str:
    lines = _table(_PLACEHOLDER.name, _PLACEHOLDER, paths, None, is_alone=False).splitlines()[1:]
    return "".join(line + "\n" if line.startswith("#") else f"# {line}\n" for line in lines)


def _case_file(folder: Path, paths: list[str], agent: FoundAgent) -> str | None:
    """Return a likely file of cases. One that the agent's code names may be its knowledge."""
    code = (folder / agent.path).read_bytes()
    for path in likely_case_files(paths, agent.path):
        if is_named_like_cases(path) or Path(path).name.encode() not in code:
            with suppress(InvalidInput, OSError):
                if read_case_file((folder / path).read_bytes(), path).rows[0].has_label:
                    return path
    return None


def _key(name: str, value: object, is_set: bool = False) -> str:
    return key_line(name, value) if is_set else f"# {key_line(name, value)}"


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)
