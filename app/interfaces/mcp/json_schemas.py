"""Marshmallow schemas as self-contained JSON Schema, since many clients follow no reference."""

from functools import cache
from typing import Any

from apispec import APISpec
from marshmallow import Schema

from app.core.database import Json
from app.interfaces.patterns import PortablePatterns

# A schema without a name is written out in place.
_plugin = PortablePatterns(schema_name_resolver=lambda _: "")
APISpec("Ratchet", "1", "3.1.0", plugins=[_plugin])


@cache
def json_schema(schema: type[Schema]) -> Json:
    assert _plugin.converter
    converted: Json = _plain(_plugin.converter.schema2jsonschema(schema()))
    return converted


def _plain(value: Any) -> Any:
    """Without OpenAPI's own keywords, and the defaults that say nothing."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _plain(item)
        for key, item in value.items()
        if not (key.startswith("x-") or (key == "default" and item is None))
    }
