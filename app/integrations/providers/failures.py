"""The ways in which a provider lets a pull down. No message holds a credential."""

from datetime import datetime

from app.core.errors import Unavailable


class ProviderFailure(Unavailable):
    def __init__(self, message: str, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        # Before this time the provider does not want to be asked again.
        self.retry_at = retry_at


class CredentialsNeeded(ProviderFailure):
    """They are missing, unreadable or refused."""


class RateLimited(ProviderFailure):
    pass


class Absent(ProviderFailure):
    """The server has no such route or record, as when it is too old."""


class WebPage(Absent):
    """Web applications answer unknown routes with their start page, and proxies with a sign-in."""


class Refused(ProviderFailure):
    """The server did not understand the request, as with a cursor that has expired."""


class TooLarge(ProviderFailure):
    pass
