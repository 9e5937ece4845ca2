"""Reads ratchet.toml."""

import difflib
import re
import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from marshmallow import ValidationError

from app.config.keys import AgentTable
from app.core.errors import InvalidInput
from app.core.text import decode
from app.slots import SlotRole, split_address

CONFIG_FILE = "ratchet.toml"
# As `run` in ratchet.toml, it leaves the runner to Go.
DRAFTED_RUN = "auto"
# As `setup`, it installs from the nearest manifest with whichever installer is at hand.
AUTOMATIC_SETUP = "auto"
# Among `write_tools`, it stands for every tool that is not known to only read.
ALL_OTHER_TOOLS = "*"
EXAMPLE = """\
[agents.my_agent]
run = "python agent.py"
prompts = ["prompt.txt"]
cases = "cases.csv"
"""


class Holding(StrEnum):
    """Which of an agent's tools are held back, apart from its `live_tools`."""

    NONE = "none"
    # ratchet.toml lists the write tools.
    DECLARED = "declared"
    # Under a drafted runner, or with ALL_OTHER_TOOLS: every tool that is not known to only read.
    ALL_BUT_READS = "all_but_reads"


@dataclass(frozen=True)
class AgentConfig:
    """One agent's table in ratchet.toml."""

    run: str | None = None
    callable: str | None = None
    prompts: list[str] = field(default_factory=list)
    cases: str | None = None
    # None is not said: exact where the cases have labels, and otherwise no scorer.
    scorer: str | None = None
    setup: str | None = None
    copy: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    model: str | None = None
    # Without a runner: the requests that traces recorded are sent, and not the prompt alone.
    replay: bool = False
    # No key of the file: the descriptions of tools that a replay changes too, by address.
    replayed_slots: dict[str, SlotRole] = field(default_factory=dict)
    # A whole number stays one when it is read back, since recorded calls are keyed by its text.
    timeout: int | float = 60
    concurrency: int | None = None
    repeats: int = 1
    owns: list[str] = field(default_factory=list)
    swaps: dict[str, list[str | int | float | bool]] = field(default_factory=dict)
    # For a prompt-only agent: the text of each variable that its cases do not fill.
    prompt_values: dict[str, str] = field(default_factory=dict)

    # The model that plays a simulated user, its instructions, and the most turns that it gets.
    user_model: str | None = None
    user_prompt: str | None = None
    max_turns: int = 30

    pattern: str | None = None
    fields: list[str] = field(default_factory=list)
    tolerance: int | float = 0
    relative_tolerance: int | float = 0
    rubric: str | None = None
    judge: str | None = None
    score_command: str | None = None
    # Beside the tools scorer: the scorer that checks the answers of cases that have one.
    answer_scorer: str | None = None
    # No key of the file: the scripts that `score_command` names, as they were when it was frozen.
    scorer_files: dict[str, str] = field(default_factory=dict)

    # Declared, or in a frozen evaluator else drafted from the code, also where none is held.
    write_tools: list[str] = field(default_factory=list)
    live_tools: list[str] = field(default_factory=list)
    max_tool_rounds: int = 100
    # No keys of the file: what is held, and what was found in the code that need not be.
    holding: Holding = Holding.NONE
    read_tools: list[str] = field(default_factory=list)
    output_tools: list[str] = field(default_factory=list)
    agent_names: list[str] = field(default_factory=list)

    @property
    def is_prompt_only(self) -> bool:
        """Whether the agent has no runner, so that Ratchet sends its prompt itself."""
        return not (self.run or self.callable)

    @property
    def held_tools(self) -> list[str]:
        """The write tools that are held back. ALL_OTHER_TOOLS may be among them."""
        names = [] if self.holding is Holding.NONE else self.write_tools
        return [name for name in names if name not in self.live_tools]

    @property
    def prompt_paths(self) -> list[str]:
        """The files that hold its prompts."""
        return list(dict.fromkeys(split_address(slot)[0] for slot in self.prompts))


def read_config(folder: Path) -> dict[str, AgentConfig]:
    """Return the agents that a folder's ratchet.toml declares, by name."""
    try:
        return parse_config((folder / CONFIG_FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InvalidInput(f"Cannot read {CONFIG_FILE}: {error.strerror}.") from None


def parse_config(content: bytes) -> dict[str, AgentConfig]:
    """Return the agents in the content of a ratchet.toml. Raises InvalidInput."""
    try:
        document = tomllib.loads(re.sub(r"\r\n?", "\n", decode(content, CONFIG_FILE).text))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{CONFIG_FILE} is not valid TOML: {error}. Correct it there.") from None
    agents = document.pop("agents", {})
    if (
        document
        or not isinstance(agents, dict)
        or not all(isinstance(table, dict) for table in agents.values())
    ):
        stray = f" It has `{next(iter(document))}` outside of one." if document else ""
        raise InvalidInput(
            f"{CONFIG_FILE} needs one [agents.NAME] table for each agent.{stray} "
            f"For example:\n\n{EXAMPLE}"
        )
    return {name: _parse_agent(name, table) for name, table in agents.items()}


def _parse_agent(name: str, table: dict[str, Any]) -> AgentConfig:
    where = f"{CONFIG_FILE}, [agents.{name}]"
    schema = AgentTable()
    keys = [key.data_key or name for name, key in schema.fields.items()]
    for key in sorted(table.keys() - keys):
        close = difflib.get_close_matches(key.lower(), keys, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Keys are: {', '.join(keys)}."
        raise InvalidInput(f"{where}: `{key}` is not a known key. {hint}")
    try:
        values = schema.load(table)
        if "write_tools" in values:
            has_all = ALL_OTHER_TOOLS in values["write_tools"]
            values["holding"] = Holding.ALL_BUT_READS if has_all else Holding.DECLARED
        return AgentConfig(**values)
    except ValidationError as error:
        key, problems = next(iter(error.messages_dict.items()))
        problem = next(iter(problems.values()))[0] if isinstance(problems, dict) else problems[0]
        problem = problem[0].lower() + problem[1:].rstrip(".")
        raise InvalidInput(f"{where}: `{key}` {problem}.") from None
