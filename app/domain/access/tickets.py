"""Tickets that sign a browser in, so that no key ever stands in an address."""

import secrets
from uuid import UUID

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.errors import Unauthenticated
from app.core.keys import secret_key
from app.core.text import digest
from app.domain.access.callers import Caller
from app.domain.access.models import Key, RememberedRequest

TICKET_SECONDS = 600


def issue_ticket(key_id: UUID) -> str:
    return _signer().dumps([str(key_id), secrets.token_hex(16)])


def redeem_ticket(session: Session, ticket: str) -> Caller:
    """It works once, since a browser's history keeps it."""
    try:
        key_id, nonce = _signer().loads(ticket, max_age=TICKET_SECONDS)
    except BadData:
        raise _spent() from None
    use = insert(RememberedRequest).values(digest=digest(["ticket", nonce]))
    is_first = session.scalar(use.on_conflict_do_nothing().returning(RememberedRequest.digest))
    if not is_first or not (caller := holder_of(session, UUID(key_id))):
        raise _spent()
    return caller


def holder_of(session: Session, key_id: UUID) -> Caller | None:
    key = session.get(Key, key_id)
    if key is None or key.revoked_at:
        return None
    return Caller(key.name, key.scope, key.id, key.project_id)


def _signer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(secret_key(), salt="sign-in ticket")


def _spent() -> Unauthenticated:
    return Unauthenticated("This link was used, or has expired. Run `ratchet open` again.")
