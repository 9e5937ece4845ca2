"""Failures that a user can act on. Each message names the cause and the next step."""

from app.core.next_steps import NextStep


class RatchetError(Exception):
    """An error that is shown to the user as it is, without a traceback."""


class InvalidInput(RatchetError):
    """A request, file or setting is not valid."""


class TooLarge(InvalidInput):
    """An input is over a limit on size."""


class FolderAway(InvalidInput):
    """A project's folder cannot be opened, but may return, as a drive that is not mounted."""


class NotFound(RatchetError):
    """The thing that was named does not exist."""


class Conflict(RatchetError):
    """The request does not fit the current state."""


class Unauthenticated(RatchetError):
    """The request has no valid key."""


class Forbidden(RatchetError):
    """The caller's key does not allow this."""


class Unavailable(RatchetError):
    """Something that Ratchet depends on cannot be reached or started."""

    retry_after_seconds: int | None = None


class BillingRefused(RatchetError):
    """A provider's account has no credit or quota left. Waiting does not help, so a task stops."""


def bug_notice(error: Exception) -> str:
    """Return what a user is told of a bug. The error's own text may hold private data."""
    logs = NextStep.READ_LOGS.link("The logs")
    return f"Ratchet hit a bug ({type(error).__name__}). {logs} have the details."
