"""Alerts, channels and deliveries."""

from typing import Any

from marshmallow import Schema, fields, validate

from schemas.common import PageQuerySchema, RecordSchema, Text, about, page_of

CHANNEL_STATES = ("ready", "retrying", "failing", "stopped")
DELIVERY_STATES = ("pending", "delivered", "failed")

_VALUE = validate.Length(max=4000)


class _ChatId(Text):
    """Telegram gives it as a number."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        text = str(value) if type(value) is int else value
        return super()._deserialize(text, *arguments, **options)


class NewChannelSchema(Schema):
    """A request for a new channel."""

    kind = Text(required=True, metadata=about("telegram, slack or webhook."))
    name = Text(
        load_default=None,
        validate=validate.Regexp(
            r"[\w.-]{1,100}\Z", error="Must be up to 100 letters, digits, dots and dashes."
        ),
        metadata=about("By default, its kind."),
    )
    url = Text(
        validate=_VALUE,
        metadata=about("Of the webhook or Slack's incoming webhook. For Telegram, another server."),
    )
    key = Text(validate=_VALUE, metadata=about("Optional. A webhook gets it as a bearer token."))
    token = Text(validate=_VALUE, metadata=about("Of the Telegram bot."))
    chat_id = _ChatId(validate=_VALUE, metadata=about("Of the Telegram chat."))


class ChannelSchema(RecordSchema):
    """A place to which alerts are sent."""

    name = fields.String(required=True)
    kind = fields.String(required=True)
    destination = fields.String(required=True, metadata=about("The host or the chat."))
    from_environment = fields.Boolean(required=True)
    state = fields.String(required=True, validate=validate.OneOf(CHANNEL_STATES))
    error = fields.String(required=True, allow_none=True, metadata=about("Of the last attempt."))
    retry_at = fields.AwareDateTime(required=True, allow_none=True)
    waiting = fields.Integer(required=True, metadata=about("Alerts that it has yet to deliver."))
    failed = fields.Integer(required=True, metadata=about("Alerts that it gave up. Resend them."))
    last_delivered_at = fields.AwareDateTime(required=True, allow_none=True)


class ResendSchema(Schema):
    """Which of a channel's failed deliveries to send again."""

    alert_id = fields.UUID(load_default=None, metadata=about("Only this alert. By default, all."))


class ChannelTestSchema(Schema):
    """The result of sending a test message."""

    ok = fields.Boolean(required=True)
    message = fields.String(required=True)


class DeliverySchema(RecordSchema):
    """The sending of one alert to one channel."""

    alert_id = fields.UUID(required=True)
    channel_id = fields.UUID(required=True)
    channel = fields.String(required=True, attribute="channel.name")
    state = fields.String(required=True, validate=validate.OneOf(DELIVERY_STATES))
    attempts = fields.Integer(required=True)
    error = fields.String(required=True, allow_none=True)
    delivered_at = fields.AwareDateTime(required=True, allow_none=True)


class DeliveryQuerySchema(PageQuerySchema):
    """Filters for the list of deliveries."""

    state = Text(load_default=None, validate=validate.OneOf(DELIVERY_STATES))


class AlertSchema(RecordSchema):
    """A message for people."""

    kind = fields.String(required=True)
    title = fields.String(required=True)
    text = fields.String(required=True, metadata=about("Plain text, which may quote traces."))
    link = fields.String(required=True)
    project_id = fields.UUID(required=True, allow_none=True)
    agent_id = fields.UUID(required=True, allow_none=True)
    acknowledged_at = fields.AwareDateTime(required=True, allow_none=True)
    acknowledged_by = fields.String(required=True, allow_none=True)
    deliveries = fields.List(fields.Nested(DeliverySchema), required=True)


class AlertQuerySchema(PageQuerySchema):
    """Filters for the list of alerts."""

    project_id = fields.UUID()
    agent_id = fields.UUID()
    kind = Text()
    acknowledged = fields.Boolean(load_default=None)


AlertPageSchema = page_of(AlertSchema)
ChannelPageSchema = page_of(ChannelSchema)
DeliveryPageSchema = page_of(DeliverySchema)
