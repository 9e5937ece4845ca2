"""The model that the install uses as its brain."""

import re
from typing import Any
from urllib.parse import urlsplit

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from schemas.common import Text, about
from schemas.tasks import TaskSchema

HOSTED_PROVIDERS = (
    "openai",
    "anthropic",
    "gemini",
    "azure",
    "bedrock",
    "mistral",
    "deepseek",
    "openrouter",
    "ollama",
    "vllm",
)
_PROVIDERS = validate.OneOf((*HOSTED_PROVIDERS, "local"))
_NO_QUERY = re.compile(r"(api-version=[\w-]+)?")


def _require_plain_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or not url.isprintable() or " " in url:
        raise ValidationError("Must look like http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.fragment or not _NO_QUERY.fullmatch(parts.query):
        raise ValidationError(
            "Must hold no user, password or query, except api-version. The key has its own field."
        )


def _price(tokens: str) -> fields.Float:
    return fields.Float(
        load_default=None,
        validate=validate.Range(0, 1_000_000),
        metadata=about(f"In USD for a million {tokens} tokens, where no list price applies."),
    )


class SetModelSchema(Schema):
    """A request to store the model."""

    provider = fields.String(
        required=True, validate=_PROVIDERS, metadata=about("openai is any server with that API.")
    )
    name = Text(
        load_default=None,
        validate=validate.Regexp(r"\S[^\n\r]{0,499}\Z", error="Must be one line, and a name."),
        metadata=about("For local, a Hugging Face repository or a folder; by default a small one."),
    )
    url = Text(
        load_default=None,
        validate=[validate.Length(max=2000), _require_plain_url],
        metadata=about("Of a server of your own, ending in /v1. By default the provider's."),
    )
    api_key = Text(
        load_default=None,
        validate=validate.Regexp(
            r"[!-~]{1,8000}\Z", error="Must be plain ASCII, without spaces or line breaks."
        ),
        metadata=about("Without it, the stored key stays if the provider and the URL do."),
    )
    input_price = _price("input")
    output_price = _price("output")
    test = fields.Boolean(load_default=True, metadata=about("Also start a test of it."))

    @validates_schema
    def _is_whole(self, given: dict[str, Any], **_: Any) -> None:
        priced = [name for name in ("input_price", "output_price") if given[name] is not None]
        if given["provider"] == "local":
            for name in [*filter(given.get, ("url", "api_key")), *priced]:
                raise ValidationError("A local model takes none.", name)
        elif not given["name"]:
            raise ValidationError("Name the model, as its provider does.", "name")
        elif priced and (len(priced) == 1 or any(mark in given["name"] for mark in ", \t")):
            raise ValidationError(
                "Give both prices, for a name without spaces or commas.", priced[0]
            )


class ModelChoiceSchema(Schema):
    """The model in force, where it comes from, and its last test."""

    source = fields.String(
        required=True,
        validate=validate.OneOf(("stored", "environment", "none")),
        metadata=about("Of the model that a task gets when its request names none."),
    )
    model = fields.String(required=True, allow_none=True, metadata=about("As PROVIDER:NAME."))
    url = fields.String(required=True, allow_none=True)
    has_key = fields.Boolean(required=True)
    input_price = fields.Float(dump_default=None, allow_none=True)
    output_price = fields.Float(dump_default=None, allow_none=True)
    set_by = fields.String(dump_default=None, allow_none=True)
    set_at = fields.AwareDateTime(dump_default=None, allow_none=True)
    environment_model = fields.String(
        required=True, allow_none=True, metadata=about("What applies without a stored one.")
    )
    default_local_model = fields.String(required=True)
    example_models = fields.Dict(
        keys=fields.String(),
        values=fields.String(),
        required=True,
        metadata=about("A current model's name for each provider."),
    )
    test = fields.Nested(
        TaskSchema, required=True, allow_none=True, metadata=about("The last test of this model.")
    )
