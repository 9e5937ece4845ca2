"""Who views a page, and what they may read. The cookie holds a session's token, never a key."""

from typing import Any

from flask import g, request, session

from app.core.database import Json, transaction
from app.core.errors import Forbidden
from app.core.offers import with_messages
from app.domain.access import Caller, Scope, end_session, identify, session_holder, start_session
from app.interfaces.web.messages import MarkedMessage
from app.operations.catalogue import call, operations_by_name

PAGE_SIZE = 25


def viewer() -> Caller:
    """Return the caller who views this page."""
    if "viewer" not in g:
        with transaction() as database:
            holder = "token" in session and session_holder(database, session["token"])
            g.viewer = holder or identify(database.connection(), None)
    caller: Caller = g.viewer
    return caller


def sign_in(caller: Caller) -> None:
    """Start a session for the holder of an admin or a read key."""
    if not caller.may(Scope.READ):
        raise Forbidden("That is an agent's key. Sign in with an admin or a read key.")
    sign_out()
    with transaction() as database:
        session["token"], session.permanent = start_session(database, caller), True


def sign_out() -> None:
    """End the session."""
    if "token" in session:
        with transaction() as database:
            end_session(database, session["token"])
    session.clear()


def read(name: str, /, **given: Any) -> Any:
    """Call a reading operation as the viewer. Empty arguments, as from a URL, are left out."""
    operation = operations_by_name()[name]
    assert not operation.writes, f"{name} writes, so it needs a form"
    reply = call(operation, viewer(), {k: v for k, v in given.items() if v not in (None, "")})
    return with_messages(reply, MarkedMessage)


def read_page(name: str, /, **given: Any) -> Json:
    """Return the page of a list that the URL asks for.

    A second list on one web page needs a `cursor_name` of its own.
    """
    cursor_name = given.pop("cursor_name", "cursor")
    found = read(name, **{"limit": PAGE_SIZE, "cursor": request.args.get(cursor_name), **given})
    return {**found, "cursor_name": cursor_name}


def may(name: str) -> bool:
    """Return whether the viewer may call an operation."""
    return operations_by_name()[name].is_open_to(viewer())
