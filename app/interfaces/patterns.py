"""Writes marshmallow's regular expressions as JSON Schema wants them, in ECMA 262."""

from typing import Any

from apispec.ext.marshmallow import MarshmallowPlugin
from apispec.ext.marshmallow.openapi import OpenAPIConverter
from marshmallow.fields import Field


class _Converter(OpenAPIConverter):
    def field2pattern(self, field: Field[Any], **options: Any) -> dict[str, str]:
        # marshmallow matches from the start, and JavaScript has no \Z.
        return {
            keyword: "^(?:" + pattern.replace(r"\Z", "$") + ")"
            for keyword, pattern in super().field2pattern(field, **options).items()
        }


class PortablePatterns(MarshmallowPlugin):
    Converter = _Converter
