"""API keys, and what their holders may do. Only a key's hash is stored."""

import hashlib
import secrets
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Connection, bindparam, delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from app.core.next_steps import NextStep
from app.core.settings import settings
from app.domain.access.models import BrowserSession, Key, Scope

_HOW_TO_SEND = (
    "Send LOOP_KEY, or the key in loop.key in Ratchet's home, as X-Loop-Key or as a Bearer token."
)
_VALID_KEY = select(Key.name, Key.scope, Key.id, Key.project_id).where(
    Key.digest == bindparam("digest"), Key.revoked_at.is_(None)
)
# The name of the install's key, until its holder gives their own.
_FIRST_NAME = "Admin"


@dataclass(frozen=True)
class Caller:
    """Who makes a request, and with which scope."""

    name: str
    scope: Scope | None
    key_id: UUID | None = None
    # The one project of an agent key.
    project_id: UUID | None = None
    # It came over MCP, and may be the very model that writes the agent's next change.
    is_model: bool = False

    @property
    def has_admin_key(self) -> bool:
        """Whether the caller sent an admin key.

        This is stricter than `may`, because evaluated code can reach loopback with
        RATCHET_AUTH=off.
        """
        return self.key_id is not None and self.scope is Scope.ADMIN

    @property
    def sees_holdout(self) -> bool:
        """Whether the caller may read sealed cases."""
        return self.has_admin_key and not self.is_model

    def require_holdout(self) -> None:
        """Raise unless the caller may read sealed cases."""
        if self.is_model:
            raise Forbidden(
                "MCP gives only counts of the holdout, so that no model learns its cases."
            )
        if not self.has_admin_key:
            raise self.refusal(Scope.ADMIN)

    def may(self, scope: Scope) -> bool:
        """Return whether the caller has this scope, or the admin scope."""
        return self.scope in (scope, Scope.ADMIN)

    def require(self, scope: Scope) -> None:
        """Raise unless the caller has this scope, or the admin scope."""
        if not self.may(scope):
            raise self.refusal(scope)

    def require_project(self, project_id: UUID) -> None:
        """Raise if the caller's key is limited to another project."""
        if self.project_id not in (None, project_id):
            raise Forbidden(f"This key works only in the project {self.project_id}.")

    def refusal(self, scope: Scope) -> Unauthenticated | Forbidden:
        """Return the error for a caller who lacks this scope."""
        if self.key_id is None:
            return Unauthenticated(f"This needs a key. {_HOW_TO_SEND}")
        return Forbidden(f"This needs a key with the scope {scope}, and yours has {self.scope}.")


def identify(connection: Connection, key: str | None) -> Caller:
    """Return the holder of a key, or an anonymous caller. Raises for an invalid key."""
    if key:
        stored = connection.execute(_VALID_KEY, {"digest": key_digest(key)}).first()
        if stored is None:
            raise Unauthenticated(f"That key is not valid, or was revoked. {_HOW_TO_SEND}")
        return Caller(*stored)
    if settings().auth == "off" and settings().is_private:
        return Caller("A local user", Scope.ADMIN)
    return Caller("A stranger", None)


def install_loop_key(session: Session, key: str) -> None:
    """Store LOOP_KEY as an admin key, and revoke any earlier one, whose name it takes."""
    in_force = select(Key.name).where(Key.is_install_key, Key.revoked_at.is_(None))
    name = session.scalar(in_force) or _FIRST_NAME
    earlier = update(Key).where(
        Key.is_install_key, Key.digest != key_digest(key), Key.revoked_at.is_(None)
    )
    session.execute(earlier.values(revoked_at=clock.now()))
    # A LOOP_KEY that is set again becomes valid again, but its old sessions must not.
    revoked = select(Key.id).where(Key.revoked_at.is_not(None))
    session.execute(delete(BrowserSession).where(BrowserSession.key_id.in_(revoked)))
    current = {"is_install_key": True, "scope": Scope.ADMIN, "project_id": None, "revoked_at": None}
    row = insert(Key).values(name=name, digest=key_digest(key), **current)
    session.execute(row.on_conflict_do_update(index_elements=[Key.digest], set_=current))


def create_key(
    session: Session, name: str, scope: Scope, project_id: UUID | None
) -> tuple[Key, str]:
    """Return a new key's record and its text, which is not stored."""
    if (scope is Scope.AGENT) != (project_id is not None):
        raise InvalidInput("An agent key needs a project, and no other key takes one.")
    text = f"rk_{secrets.token_urlsafe(32)}"
    key = Key(name=name, digest=key_digest(text), scope=scope, project_id=project_id)
    session.add(key)
    session.flush()
    return key, text


def revoke_key(session: Session, key_id: UUID) -> Key:
    """Revoke a key. LOOP_KEY can only be replaced."""
    key = Key.get(session, key_id, lock=True)
    if key.is_install_key and not key.revoked_at:
        replace = NextStep.SET_VARIABLE.link("Replace it", variable="LOOP_KEY")
        raise Conflict(f"The install's key cannot be revoked. {replace}, and restart Ratchet.")
    key.revoked_at = key.revoked_at or clock.now()
    return key


def key_digest(key: str) -> str:
    """Return the hash under which a key or a session's token is stored."""
    return hashlib.sha256(key.encode()).hexdigest()
