"""Writes marshmallow's schemas as JSON Schema, for the OpenAPI spec and for MCP."""

from functools import cache
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from apispec.ext.marshmallow.openapi import OpenAPIConverter
from marshmallow import Schema
from marshmallow.fields import Field

from app.core.database import Json


class _Converter(OpenAPIConverter):
    def field2pattern(self, field: Field[Any], **options: Any) -> dict[str, str]:
        # marshmallow matches from the start, and JavaScript has no \Z.
        return {
            keyword: "^(?:" + pattern.replace(r"\Z", "$") + ")"
            for keyword, pattern in super().field2pattern(field, **options).items()
        }


class PortablePatterns(MarshmallowPlugin):
    """An apispec plugin that writes regular expressions in JSON Schema's dialect, ECMA 262."""

    Converter = _Converter


# A schema without a name is written out in place.
_plugin = PortablePatterns(schema_name_resolver=lambda _: "")
APISpec("Ratchet", "1", "3.1.0", plugins=[_plugin])


@cache
def json_schema(schema: type[Schema]) -> Json:
    """Return a self-contained schema, since many MCP clients follow no reference."""
    assert _plugin.converter
    converted: Json = _plain(_plugin.converter.schema2jsonschema(schema()))
    return converted


def _plain(value: Any) -> Any:
    """Drop OpenAPI's own keywords, and the defaults that say nothing."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _plain(item)
        for key, item in value.items()
        if not (key.startswith("x-") or (key == "default" and item is None))
    }
