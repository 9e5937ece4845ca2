"""Creates and revokes keys. Only their hashes are stored."""

import hashlib
import secrets
from uuid import UUID

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, InvalidInput
from app.domain.access.models import BrowserSession, Key, Scope

_LOOP_KEY = "LOOP_KEY"


def install_loop_key(session: Session, key: str) -> None:
    """Makes it an admin key, and revokes any earlier LOOP_KEY."""
    earlier = update(Key).where(
        Key.name == _LOOP_KEY, Key.digest != key_digest(key), Key.revoked_at.is_(None)
    )
    session.execute(earlier.values(revoked_at=clock.now()))
    # A LOOP_KEY that is set again becomes valid again, but its old sessions must not.
    revoked = select(Key.id).where(Key.revoked_at.is_not(None))
    session.execute(delete(BrowserSession).where(BrowserSession.key_id.in_(revoked)))
    current = {"name": _LOOP_KEY, "scope": Scope.ADMIN, "project_id": None, "revoked_at": None}
    row = insert(Key).values(digest=key_digest(key), **current)
    session.execute(row.on_conflict_do_update(index_elements=[Key.digest], set_=current))


def create_key(
    session: Session, name: str, scope: Scope, project_id: UUID | None
) -> tuple[Key, str]:
    """Returns the key's record and its text, which cannot be had again."""
    if name == _LOOP_KEY:
        raise InvalidInput(f"{_LOOP_KEY} names the install's own key. Choose another name.")
    if (scope is Scope.AGENT) != (project_id is not None):
        raise InvalidInput("An agent key needs a project_id, and no other key takes one.")
    text = f"rk_{secrets.token_urlsafe(32)}"
    key = Key(name=name, digest=key_digest(text), scope=scope, project_id=project_id)
    session.add(key)
    session.flush()
    return key, text


def revoke_key(session: Session, key_id: UUID) -> Key:
    key = Key.get(session, key_id, lock=True)
    if key.name == _LOOP_KEY and not key.revoked_at:
        raise Conflict(f"To replace this key, set another {_LOOP_KEY} and start Ratchet again.")
    key.revoked_at = key.revoked_at or clock.now()
    return key


def key_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
