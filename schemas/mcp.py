"""What tools take and give beyond the REST contract."""

import base64
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from schemas.common import Text, about

PAGE_SIZE = 20


class WaitSchema(Schema):
    """How long a tool waits for a task."""

    wait_seconds = fields.Float(
        load_default=0,
        validate=validate.Range(0, 50),
        metadata=about("Wait up to this long while the task is queued or running."),
    )


class OnceSchema(Schema):
    """The key that makes a write safe to repeat."""

    idempotency_key = Text(
        load_default=None, metadata=about("The same key again gives the first task, and no second.")
    )


class OffsetSchema(Schema):
    """Where to go on reading a file."""

    offset = fields.Integer(
        strict=True,
        load_default=0,
        validate=validate.Range(0),
        metadata=about("The next_offset of the part before."),
    )


class UploadSchema(Schema):
    """A file that is sent as text or in base64."""

    name = Text(required=True, validate=validate.Length(1, 255))
    text = Text(metadata=about("Its content."))
    base64 = fields.String(metadata=about("In place of `text`, for a file that is not UTF-8."))

    @post_load
    def _as_bytes(self, file: dict[str, str], **_: Any) -> tuple[str, bytes]:
        if ("text" in file) == ("base64" in file):
            raise ValidationError("Give either `text` or `base64`.")
        if "text" in file:
            return file["name"], file["text"].encode()
        try:
            return file["name"], base64.b64decode("".join(file["base64"].split()), validate=True)
        except ValueError:
            raise ValidationError("Not base64.", "base64") from None


class FilePartSchema(Schema):
    """One part of a downloaded file."""

    name = fields.String(required=True)
    encoding = fields.String(required=True, validate=validate.OneOf(("text", "base64")))
    content = fields.String(required=True)
    next_offset = fields.Integer(
        required=True, allow_none=True, metadata=about("Null in the last part. Join the parts.")
    )
