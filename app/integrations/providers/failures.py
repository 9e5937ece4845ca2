"""The errors of requests to a provider. No message holds a credential."""

from datetime import datetime

from app.core.errors import Unavailable


class ProviderFailure(Unavailable):
    """A request to a provider failed."""

    def __init__(self, message: str, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        # Before this time the provider does not want to be asked again.
        self.retry_at = retry_at


class CredentialsNeeded(ProviderFailure):
    """The credentials are missing, unreadable or refused."""


class RateLimited(ProviderFailure):
    """The provider refuses more requests for now."""


class NotAtProvider(ProviderFailure):
    """The server has no such route or record, as when it is too old."""


class HtmlReply(NotAtProvider):
    """The server sent a web page, such as a start page for an unknown route or a sign-in."""


class QueryRejected(ProviderFailure):
    """The server did not understand the request, as with a cursor that has expired."""


class ReplyTooLarge(ProviderFailure):
    """A reply, or one trace, is over the size limit."""
