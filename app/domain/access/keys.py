"""Checks keys. Only their hashes are stored."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.errors import Forbidden, Unauthenticated
from app.core.settings import is_loopback, settings
from app.domain.access.models import Key, Scope

_LOOP_KEY_NAME = "LOOP_KEY"
_HOW_TO_SEND = (
    "Send LOOP_KEY, or the key in loop.key in Ratchet's home, as X-Loop-Key or as a Bearer token."
)


@dataclass(frozen=True)
class Caller:
    key_name: str | None
    scope: Scope | None

    def may(self, scope: Scope) -> bool:
        return self.scope in (scope, Scope.ADMIN)

    def require(self, scope: Scope) -> None:
        if self.may(scope):
            return
        if self.key_name is None:
            raise Unauthenticated(f"This needs a key. {_HOW_TO_SEND}")
        raise Forbidden(f"This needs a key with the scope {scope}.")


def install_loop_key(session: Session, key: str) -> None:
    """Makes it an admin key, in place of any earlier LOOP_KEY."""
    session.execute(delete(Key).where(Key.name == _LOOP_KEY_NAME, Key.digest != _digest(key)))
    row = insert(Key).values(name=_LOOP_KEY_NAME, digest=_digest(key), scope=Scope.ADMIN)
    session.execute(row.on_conflict_do_nothing())


def identify(session: Session, key: str | None) -> Caller:
    if not key:
        return Caller(None, Scope.READ if is_loopback(settings().host) else None)
    stored = session.scalar(select(Key).where(Key.digest == _digest(key)))
    if stored is None:
        raise Unauthenticated(f"That key is not valid. {_HOW_TO_SEND}")
    return Caller(stored.name, stored.scope)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
