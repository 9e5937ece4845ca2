"""Who looks at a page. The cookie holds a session's token, and never a key."""

from flask import g, session

from app.core.database import transaction
from app.core.errors import Forbidden
from app.domain.access import Caller, Scope, end_session, identify, session_holder, start_session


def viewer() -> Caller:
    if "viewer" not in g:
        with transaction() as database:
            holder = "token" in session and session_holder(database, session["token"])
            g.viewer = holder or identify(database.connection(), None)
    caller: Caller = g.viewer
    return caller


def sign_in(caller: Caller) -> None:
    if not caller.may(Scope.READ):
        raise Forbidden("That is an agent's key. Sign in with an admin or a read key.")
    sign_out()
    with transaction() as database:
        session["token"], session.permanent = start_session(database, caller), True


def sign_out() -> None:
    if "token" in session:
        with transaction() as database:
            end_session(database, session["token"])
    session.clear()
