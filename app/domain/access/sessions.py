"""Browser sessions, and the single-use tickets that start them.

The server stores each session, so ending one ends every copy of its cookie. A ticket keeps the key
itself out of the browser's address bar.
"""

import secrets
from datetime import timedelta
from uuid import UUID

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.errors import Unauthenticated
from app.core.keys import secret_key
from app.core.text import digest
from app.domain.access.keys import Caller, key_digest
from app.domain.access.models import BrowserSession, Key, RememberedRequest

SESSION_LIFETIME = timedelta(days=30)
TICKET_SECONDS = 600


def start_session(session: Session, caller: Caller) -> str:
    """Return the token for the browser's cookie. Only its hash is stored."""
    session.execute(delete(BrowserSession).where(BrowserSession.expires_at < func.now()))
    token, expiry = secrets.token_urlsafe(32), func.now() + SESSION_LIFETIME
    session.add(BrowserSession(digest=key_digest(token), key_id=caller.key_id, expires_at=expiry))
    return token


def session_holder(session: Session, token: str) -> Caller | None:
    """Return who signed in, or None if the session has ended or its key was revoked."""
    key_id = session.scalar(
        select(BrowserSession.key_id).where(
            BrowserSession.digest == key_digest(token), BrowserSession.expires_at > func.now()
        )
    )
    return _holder_of(session, key_id) if key_id else None


def end_session(session: Session, token: str) -> None:
    """Sign a browser out."""
    session.execute(delete(BrowserSession).where(BrowserSession.digest == key_digest(token)))


def issue_ticket(key_id: UUID) -> str:
    """Return a signed ticket that signs one browser in as the holder of a key."""
    return _signer().dumps([str(key_id), secrets.token_hex(16)])


def redeem_ticket(session: Session, ticket: str) -> Caller:
    """Return a ticket's holder. It works only once, since a browser's history keeps it."""
    try:
        key_id, nonce = _signer().loads(ticket, max_age=TICKET_SECONDS)
    except BadData:
        raise _invalid_ticket() from None
    use = insert(RememberedRequest).values(digest=digest(["ticket", nonce]))
    is_first = session.scalar(use.on_conflict_do_nothing().returning(RememberedRequest.digest))
    if not is_first or not (caller := _holder_of(session, UUID(key_id))):
        raise _invalid_ticket()
    return caller


def _holder_of(session: Session, key_id: UUID) -> Caller | None:
    key = session.get(Key, key_id)
    if key is None or key.revoked_at:
        return None
    return Caller(key.name, key.scope, key.id, key.project_id)


def _signer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(secret_key(), salt="sign-in ticket")


def _invalid_ticket() -> Unauthenticated:
    return Unauthenticated("This link was used, or has expired. Run `ratchet open` again.")
