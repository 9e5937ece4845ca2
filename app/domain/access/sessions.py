"""Browser sessions. The server keeps them, so that ending one ends every copy of its cookie."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.domain.access.callers import Caller
from app.domain.access.keys import key_digest
from app.domain.access.models import BrowserSession
from app.domain.access.tickets import holder_of

SESSION_LIFETIME = timedelta(days=30)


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
    return holder_of(session, key_id) if key_id else None


def end_session(session: Session, token: str) -> None:
    session.execute(delete(BrowserSession).where(BrowserSession.digest == key_digest(token)))
