"""Failures that a user can act on. Each message names the cause and the next step."""


class RatchetError(Exception):
    """Shown to the user as it is, without a traceback."""


class InvalidInput(RatchetError):
    pass


class TooLarge(InvalidInput):
    pass


class FolderAway(InvalidInput):
    """A project's folder cannot be opened, but may return, as a drive that is not mounted."""


class NotFound(RatchetError):
    pass


class Conflict(RatchetError):
    pass


class Unauthenticated(RatchetError):
    pass


class Forbidden(RatchetError):
    pass


class Unavailable(RatchetError):
    """Something that Ratchet depends on cannot be reached or started."""

    retry_after_seconds: int | None = None


class BillingRefused(RatchetError):
    """A provider's account has no credit or quota left. Waiting does not help, so a task stops."""


def bug_notice(error: Exception) -> str:
    """The error's own text may hold a user's data, so only the logs get it."""
    return f"Ratchet hit a bug ({type(error).__name__}). The logs have the details."
