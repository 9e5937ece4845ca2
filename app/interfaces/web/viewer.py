"""Who looks at a page. The cookie names a key and never holds it, so revoking signs out."""

from uuid import UUID

from flask import g, session

from app.core.database import transaction
from app.core.errors import Forbidden
from app.domain.access.callers import Caller, identify
from app.domain.access.models import Scope
from app.domain.access.tickets import holder_of


def viewer() -> Caller:
    if "viewer" not in g:
        with transaction() as database:
            holder = "key_id" in session and holder_of(database, UUID(session["key_id"]))
            g.viewer = holder or identify(database.connection(), None)
    caller: Caller = g.viewer
    return caller


def sign_in(caller: Caller) -> None:
    if not caller.may(Scope.READ):
        raise Forbidden("That is an agent's key. Sign in with an admin or a read key.")
    session.clear()
    session["key_id"], session.permanent = str(caller.key_id), True
