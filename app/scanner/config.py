"""Reads ratchet.toml."""

import difflib
import posixpath
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.core.text import decode
from app.scanner.slots.address import join_address, split_address

CONFIG_FILE = "ratchet.toml"
EXAMPLE = """\
[agents.my_agent]
run = "python agent.py"
prompts = ["prompt.txt"]
cases = "cases.csv"
"""


@dataclass(frozen=True)
class AgentConfig:
    run: str | None = None
    callable: str | None = None
    prompts: list[str] = field(default_factory=list)
    cases: str | None = None
    scorer: str = "exact"
    setup: str | None = None
    copy: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    model: str | None = None
    timeout: float = 60

    @property
    def prompt_paths(self) -> list[str]:
        return list(dict.fromkeys(split_address(slot)[0] for slot in self.prompts))


class _Text(fields.String):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise ValidationError("must be text in quotes, and not empty")
        return self.check(value.strip())

    def check(self, text: str) -> str:
        return text


class _Path(_Text):
    def check(self, text: str) -> str:
        return posixpath.normpath(text.replace("\\", "/"))


class _ProjectPath(_Path):
    def check(self, text: str) -> str:
        path = super().check(text)
        if path.startswith("/") or path.split("/")[0] in (".", ".."):
            raise ValidationError(f"must be a path inside the project, which {text} is not")
        return path


class _Slot(_ProjectPath):
    def check(self, text: str) -> str:
        path, selector = split_address(text)
        return join_address(super().check(path), selector)


class _Variable(_Text):
    def check(self, text: str) -> str:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
            raise ValidationError("must list names of variables, without their values")
        if text == "LOOP_KEY" or text.startswith("RATCHET_"):
            raise ValidationError(f"cannot grant {text}, which is Ratchet's own")
        return text


class _Model(_Text):
    def check(self, text: str) -> str:
        try:
            return str(ModelName.parse(text))
        except InvalidInput as error:
            raise ValidationError(f"is wrong: {error}") from None


def _list_of(item: _Text) -> fields.List[str]:
    return fields.List(item, error_messages={"invalid": 'must be a list, such as ["a", "b"]'})


class _AgentTable(Schema):
    run = _Text()
    callable = _Text()
    prompts = _list_of(_Slot())
    cases = _Path()
    scorer = _Text()
    setup = _Text()
    copy = _list_of(_ProjectPath())
    checks = _list_of(_Text())
    env = _list_of(_Variable())
    model = _Model()
    timeout = fields.Float(
        validate=validate.Range(
            0, 86_400, min_inclusive=False, error="must be above 0 seconds and at most a day"
        ),
        error_messages={"invalid": "must be a number of seconds", "special": "must be finite"},
    )


def read_config(folder: Path) -> dict[str, AgentConfig]:
    try:
        return parse_config((folder / CONFIG_FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InvalidInput(f"Cannot read {CONFIG_FILE}: {error.strerror}.") from None


def parse_config(content: bytes) -> dict[str, AgentConfig]:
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
    schema = _AgentTable()
    for key in sorted(table.keys() - schema.fields.keys()):
        close = difflib.get_close_matches(key.lower(), schema.fields, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Keys are: {', '.join(schema.fields)}."
        raise InvalidInput(f"{where}: `{key}` is not a known key. {hint}")
    try:
        return AgentConfig(**schema.load(table))
    except ValidationError as error:
        key, problems = next(iter(error.messages_dict.items()))
        problem = next(iter(problems.values()))[0] if isinstance(problems, dict) else problems[0]
        raise InvalidInput(f"{where}: `{key}` {problem.rstrip('.')}.") from None
