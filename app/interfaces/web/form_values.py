"""Turns what a browser sends into the JSON that an operation takes, and JSON into form text."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

from marshmallow import Schema, ValidationError, fields

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.domain.secrets import pasted_variables
from schemas.common import TypedTexts
from schemas.projects import EnvVariables

_PLAIN = (fields.String, fields.Number, fields.UUID)


Field = fields.Field[Any]


def leaves(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Yield each field that has an input of its own, with a name such as `limits.max_calls`."""
    for name, field in schema.load_fields.items():
        path = prefix + (field.data_key or name)
        if isinstance(field, fields.Nested) and not field.many:
            yield from leaves(field.schema, f"{path}.")
        else:
            yield path, field


def is_lines(field: Field) -> bool:
    """Return whether a field is typed as one value a line."""
    return isinstance(field, fields.List) and isinstance(field.inner, _PLAIN)


def is_pairs(field: Field) -> bool:
    """Return whether a field is typed as one NAME=VALUE a line."""
    return isinstance(field, fields.Dict) and isinstance(field.value_field, _PLAIN)


def as_json(schema: Schema, typed: Mapping[str, str], zone: tzinfo = UTC) -> Json:
    """Return what was typed as a request's body, without the empty inputs.

    `name.KEY` sets one key of a field that takes any keys.
    """
    body: Json = {}
    for path, field in leaves(schema):
        try:
            value = _value(field, typed[path], zone) if typed.get(path, "").strip() else None
        except InvalidInput as error:
            raise ValidationError({path: [str(error)]}) from None
        except (ValueError, OverflowError, RecursionError) as error:
            raise ValidationError({path: [_complaint(field, error)]}) from None
        if isinstance(field, fields.Dict):
            prefix = f"{path}."
            keyed = {k.removeprefix(prefix): v for k, v in typed.items() if k.startswith(prefix)}
            kept = {k: v.strip() for k, v in keyed.items() if v or isinstance(field, TypedTexts)}
            value = value or kept or None
        if value is not None:
            *parents, name = path.split(".")
            inner = body
            for parent in parents:
                inner = inner.setdefault(parent, {})
            inner[name] = value
    return body


def as_form_text(field: Field, value: Any) -> str:
    """Return a value as the text of its input."""
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if is_lines(field):
        return "\n".join(map(str, value))
    if is_pairs(field):
        return "\n".join(f"{key}={each}" for key, each in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _value(field: Field, text: str, zone: tzinfo) -> Any:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if is_lines(field):
        return lines
    if isinstance(field, EnvVariables):
        return {name: value for name, value in pasted_variables(text).items() if value is not None}
    if is_pairs(field):
        return {key.strip(): value.strip() for key, value in (ln.split("=", 1) for ln in lines)}
    if isinstance(field, fields.Integer):
        return int(text)
    if isinstance(field, fields.Number):
        return float(text)
    if isinstance(field, fields.DateTime):
        moment = datetime.fromisoformat(text.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).isoformat()
    if isinstance(field, fields.Boolean):
        return text == "true"
    if isinstance(field, fields.List | fields.Dict | fields.Nested):
        check_depth(value := json.loads(text))
        return value
    # Browsers send each line break as CRLF. Space around a single line is a slip in pasting.
    return text.replace("\r\n", "\n") if lines[1:] else text.strip()


def _complaint(field: Field, error: Exception) -> str:
    if is_pairs(field):
        return "Write one NAME=VALUE a line."
    if isinstance(field, fields.Integer):
        return "Enter a whole number, such as 1000."
    if isinstance(field, fields.Number):
        return "Enter a number, such as 0.05."
    if isinstance(field, fields.DateTime):
        return "Enter a date and a time."
    return f"This is not valid JSON: {error}."
