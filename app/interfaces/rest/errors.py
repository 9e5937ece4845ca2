"""The one place where errors become HTTP replies."""

import logging
import re
from typing import Any

from flask import has_request_context, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from app.core import errors
from app.core.nesting import LARGEST_REQUEST
from app.core.next_steps import NextStep
from app.core.offers import COMMAND_LINE_AGENT, Interface, offers_in, worded_reply
from app.core.outages import REFUSED_WRITE_ADVICE, is_outage, is_refused_write
from app.core.text import shorten
from app.operations.refused_writes import refused_writes
from schemas.common import NextStepSchema

_LONGEST_MESSAGE = 2000
_STATUSES = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Unavailable: 503,
}


log = logging.getLogger(__name__)


ErrorReply = tuple[dict[str, Any], int, dict[str, str]]


def rest_error(error: Exception) -> ErrorReply:
    """Return the reply to an error, with its next steps worded for the client that asked."""
    body, status, headers = error_reply(error)
    ids = request.view_args if has_request_context() else None
    if offers := offers_in(body["message"], ids):
        body["next_steps"] = NextStepSchema(many=True).dump(offers)
    return for_client(body), status, headers


def for_client(reply: Any) -> Any:
    """Return a reply whose messages name routes, or commands if the command line asked."""
    if not has_request_context():
        return worded_reply(reply, Interface.REST)
    is_command = request.user_agent.string == COMMAND_LINE_AGENT
    interface = Interface.COMMAND_LINE if is_command else Interface.REST
    return worded_reply(reply, interface, request.view_args)


def error_reply(error: Exception) -> ErrorReply:
    """Return the body, the status and the headers that answer an error. Its marks are kept."""
    match error:
        case errors.RatchetError():
            return _known(error)
        case ValidationError():
            return _by_field(error.messages)
        case RequestEntityTooLarge():
            message = f"A request holds at most {LARGEST_REQUEST // 2**20} MiB."
            if has_request_context() and request.mimetype == "multipart/form-data":
                message += " A text field beside a file holds at most 500 KB."
            return {"code": "too_large", "message": message}, 413, {}
        case HTTPException():
            return _http(error)
    return _unexpected(error)


def status_of(error: errors.RatchetError) -> int:
    """Return the HTTP status of one of Ratchet's errors."""
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)


def _known(error: errors.RatchetError) -> ErrorReply:
    kind = errors.InvalidInput if isinstance(error, errors.FolderAway) else type(error)
    code = re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower()
    wait = error.retry_after_seconds if isinstance(error, errors.Unavailable) else None
    headers = {"Retry-After": str(wait)} if wait else {}
    return {"code": code, "message": str(error)}, status_of(error), headers


def _http(error: HTTPException) -> ErrorReply:
    status = error.code or 500
    # webargs reports by location ("json", "query"), and a request has only one.
    by_location: dict[str, Any] = getattr(error, "data", {}).get("messages", {})
    for problems in by_location.values():
        return _by_field(problems, status)
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    code = error.name.lower().replace(" ", "_")
    return {"code": code, "message": error.description}, status, headers


def _by_field(problems: Any, status: int = 422) -> ErrorReply:
    by_field = problems if isinstance(problems, dict) else {"body": problems}
    message = shorten(" ".join(_sentences(by_field)), _LONGEST_MESSAGE)
    return {"code": "invalid_input", "message": message, "errors": by_field}, status, {}


def _sentences(problems: Any, field: str = "") -> list[str]:
    if not isinstance(problems, dict):
        return [f"{field}: {problem}" for problem in problems]
    return [
        sentence
        for name, inner in problems.items()
        for sentence in _sentences(inner, f"{field}.{name}".lstrip(".").replace("_schema", "body"))
    ]


def _unexpected(error: Exception) -> ErrorReply:
    if is_refused_write(error):
        log.warning("The database refused a write: %s", str(error).partition("\n")[0])
        refused_writes.note_refused()
        message = f"The database refused the write. {REFUSED_WRITE_ADVICE}"
        return {"code": "unavailable", "message": message}, 503, {"Retry-After": "60"}
    if is_outage(error):
        log.warning("The database did not answer: %s", str(error).partition("\n")[0])
        message = "The database did not answer. Try again shortly."
        return {"code": "unavailable", "message": message}, 503, {"Retry-After": "2"}
    log.error("A request failed", exc_info=error)
    message = f"Ratchet hit a bug. {NextStep.READ_LOGS.link('The logs')} have the details."
    return {"code": "internal", "message": message}, 500, {}
