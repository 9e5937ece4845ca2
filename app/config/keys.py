"""The keys of an agent's table in ratchet.toml, and what each may hold."""

import math
import re
from typing import Any

import regex
from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from app.core.errors import InvalidInput
from app.core.model_names import EXAMPLE_CHEAP_MODEL, ModelName
from app.core.variables import is_ratchets_own
from app.slots import join_address, split_address
from schemas.paths import project_path, tidy_path


class _Text(fields.String):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise ValidationError("must be text in quotes, and not empty")
        return self.check(value.strip())

    def check(self, text: str) -> str:
        return text


class _Path(_Text):
    def check(self, text: str) -> str:
        return tidy_path(text)


class _ProjectPath(_Text):
    def check(self, text: str) -> str:
        return project_path(text, may_be_whole=False)


class _CopiedPath(_ProjectPath):
    def check(self, text: str) -> str:
        """A project in a subfolder may share the .env file of its repository."""
        return text if re.fullmatch(r"(\.\./)+\.env(\.local)?", text) else super().check(text)


class _PromptValues(fields.Field[dict[str, str]]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, str]:
        if not isinstance(value, dict) or not all(isinstance(each, str) for each in value.values()):
            raise ValidationError('must give each variable a text, such as { shop = "Acme" }')
        return value


class _OwnedPath(_Text):
    def check(self, text: str) -> str:
        return project_path(text, may_be_whole=True)


class _Slot(_ProjectPath):
    def check(self, text: str) -> str:
        path, selector = split_address(text)
        return join_address(super().check(path), selector)


class _Callable(_Text):
    def check(self, text: str) -> str:
        if not re.fullmatch(r"[^:\0]+:[^\W\d][\w.]*", text):
            raise ValidationError('must name a module and its function, such as "agent:route"')
        return text


class _Variable(_Text):
    def check(self, text: str) -> str:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
            raise ValidationError("must list names of variables, without their values")
        if is_ratchets_own(text):
            raise ValidationError(f"cannot grant {text}, which is Ratchet's own")
        return text


class _Model(_Text):
    def check(self, text: str) -> str:
        try:
            return str(ModelName.parse(text))
        except InvalidInput as error:
            raise ValidationError(f"is wrong: {error}") from None


class _Pattern(_Text):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        super()._deserialize(value, *arguments, **options)
        try:
            regex.compile(value)
        except regex.error as error:
            raise ValidationError(f"is no regular expression: {error}") from None
        # With the space around it, which counts in a pattern.
        return str(value)


class _Swaps(fields.Field[dict[str, list[Any]]]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, list[Any]]:
        if not isinstance(value, dict) or not all(map(_is_list_of_values, value.values())):
            raise ValidationError(
                "must give each address, in quotes, a list of texts, numbers or booleans, such as "
                f'{{ "agent.py#MODEL" = ["{EXAMPLE_CHEAP_MODEL}"] }}'
            )
        return {_Slot().check(address): values for address, values in value.items()}


def _is_list_of_values(values: Any) -> bool:
    return (
        isinstance(values, list)
        and bool(values)
        and all(
            isinstance(each, str | int) or (isinstance(each, float) and math.isfinite(each))
            for each in values
        )
    )


def _list_of(item: _Text, **options: Any) -> fields.List[str]:
    problem = 'must be a list, such as ["a", "b"]'
    return fields.List(item, error_messages={"invalid": problem}, **options)


def _count(most: int) -> fields.Integer:
    problem = f"must be a whole number from 1 to {most}"
    return fields.Integer(
        strict=True,
        validate=validate.Range(1, most, error=problem),
        error_messages={"invalid": problem},
    )


def _tolerance() -> fields.Float:
    problem = "must be a number, 0 or more"
    return fields.Float(
        validate=validate.Range(0, error=problem),
        error_messages={"invalid": problem, "special": "must be finite"},
    )


class AgentTable(Schema):
    """The keys of one `[agents.NAME]` table."""

    run = _Text()
    callable = _Callable()
    prompts = _list_of(_Slot())
    cases = _Path()
    scorer = _Text()
    setup = _Text()
    copy = _list_of(_CopiedPath())
    checks = _list_of(_Text())
    env = _list_of(_Variable())
    model = _Model()
    replay = fields.Boolean(
        truthy={True}, falsy={False}, error_messages={"invalid": "must be true or false"}
    )
    write_tools = _list_of(_Text())
    live_tools = _list_of(_Text())
    max_tool_rounds = _count(10_000)
    timeout = fields.Float(
        validate=validate.Range(
            0, 86_400, min_inclusive=False, error="must be above 0 seconds and at most a day"
        ),
        error_messages={"invalid": "must be a number of seconds", "special": "must be finite"},
    )
    concurrency = _count(32)
    repeats = _count(20)
    owns = _list_of(_OwnedPath())
    swaps = _Swaps()
    prompt_values = _PromptValues()
    pattern = _Pattern()
    # A schema has `fields` of its own.
    json_fields = _list_of(_Text(), data_key="fields", attribute="fields")
    tolerance = _tolerance()
    relative_tolerance = _tolerance()
    rubric = _Text()
    judge = _Model()
    score_command = _Text()
    answer_scorer = _Text()
    user_model = _Model()
    user_prompt = _Text()
    max_turns = _count(200)

    @validates_schema
    def _one_runner(self, table: dict[str, Any], **_: Any) -> None:
        if "run" in table and "callable" in table:
            raise ValidationError("cannot stand beside `run`. Keep one of them", "callable")
        if table.get("replay") and ("run" in table or "callable" in table):
            raise ValidationError("runs no application. Remove it, or the runner", "replay")
