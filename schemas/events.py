"""Events that agents report without tracing."""

import math
import re
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from schemas.common import FilterQuerySchema, Text, about, page_of

MOST_EVENTS = 10_000
_SHORT = validate.Length(1, 200)


def _names_something(name: str) -> None:
    # Not a pattern: in JSON Schema, \w leaves out the letters of most alphabets.
    if not any(map(str.isalnum, name)):
        raise ValidationError("Must hold a letter or a digit.")


class _Reward(fields.Float):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            kind = {bool: "a boolean", str: "text"}.get(type(value), "a list or an object")
            raise ValidationError(f"Must be a number, not {kind}.")
        if isinstance(value, float) and not math.isfinite(value):
            raise ValidationError("Must be a finite number.")
        reward: float = super()._deserialize(value, *arguments, **options)
        return reward


class _TimeInUrl(fields.AwareDateTime):
    """The plus of an offset that nobody escaped arrives as a space."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(value, str):
            value = re.sub(r"(:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)\Z", r"\1+\2", value)
        return super()._deserialize(value, *arguments, **options)


def _message_or_flag(value: Any) -> None:
    if not isinstance(value, bool | str):
        raise ValidationError("Must be a message or a boolean.")


def _since_1970(moment: Any) -> None:
    if moment.timestamp() < 0:
        raise ValidationError("Must not lie before 1970.")


class AgentEventSchema(Schema):
    """One run that an agent reported."""

    agent = Text(
        required=True, validate=(_SHORT, _names_something), metadata=about("Its slug, or its name.")
    )
    reward = _Reward(allow_none=True, metadata=about("A finite number. Higher is better."))
    error = fields.Raw(
        allow_none=True, validate=_message_or_flag, metadata=about("A message, or a boolean.")
    )
    input = fields.Raw(allow_none=True)
    output = fields.Raw(allow_none=True)
    prompt_revision = Text(
        allow_none=True, validate=_SHORT, metadata=about("The `revision` of the prompt it used.")
    )
    environment = Text(allow_none=True, validate=_SHORT, metadata=about("By default production."))
    session_id = Text(allow_none=True, validate=_SHORT)
    id = Text(
        allow_none=True,
        validate=_SHORT,
        metadata=about("With its trace's id, or sent again, a run counts once."),
    )
    occurred_at = fields.AwareDateTime(
        allow_none=True, validate=_since_1970, metadata=about("By default, and at the latest, now.")
    )


class NewEventsSchema(AgentEventSchema):
    """One event, or a list of them."""

    most_in_a_list = MOST_EVENTS

    def load(self, data: Any, **options: Any) -> Any:
        """Validate the reported events."""
        options["many"] = isinstance(data, list)
        if options["many"] and len(data) > MOST_EVENTS:
            raise ValidationError({"_schema": [f"Send at most {MOST_EVENTS:,} events at a time."]})
        loaded = super().load(data, **options)
        return {"events": loaded if options["many"] else [loaded]}


class EventsTakenSchema(Schema):
    """How many events were stored, and how many were already known."""

    stored = fields.Integer(required=True)
    known = fields.Integer(required=True, metadata=about("Those whose id had been sent before."))


class EventQuerySchema(FilterQuerySchema):
    """Filters for the list of events."""

    agent = Text(load_default=None, metadata=about("With it, its ordinary traces are listed too."))
    since = _TimeInUrl(load_default=None)
    failing = fields.Boolean(
        load_default=False, metadata=about("Only errors, and rewards below REWARD_THRESHOLD.")
    )


AgentEventPageSchema = page_of(AgentEventSchema)
