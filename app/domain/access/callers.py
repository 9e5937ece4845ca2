"""Who is calling, and what they may do."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Connection, bindparam, select

from app.core.errors import Forbidden, Unauthenticated
from app.core.settings import settings
from app.domain.access.keys import key_digest
from app.domain.access.models import Key, Scope

_HOW_TO_SEND = (
    "Send LOOP_KEY, or the key in loop.key in Ratchet's home, as X-Loop-Key or as a Bearer token."
)
_VALID_KEY = select(Key.name, Key.scope, Key.id, Key.project_id).where(
    Key.digest == bindparam("digest"), Key.revoked_at.is_(None)
)


@dataclass(frozen=True)
class Caller:
    name: str
    scope: Scope | None
    key_id: UUID | None = None
    # The one project of an agent key.
    project_id: UUID | None = None
    # It came over MCP, and may be the very model that writes the agent's next change.
    is_model: bool = False

    @property
    def has_admin_key(self) -> bool:
        """Stricter than may(): evaluated code can reach loopback, also with RATCHET_AUTH=off."""
        return self.key_id is not None and self.scope is Scope.ADMIN

    @property
    def sees_holdout(self) -> bool:
        return self.has_admin_key and not self.is_model

    def require_holdout(self) -> None:
        if self.is_model:
            raise Forbidden("MCP gives only counts of the holdout, so that it stays sealed.")
        if not self.has_admin_key:
            raise self.refusal(Scope.ADMIN)

    def may(self, scope: Scope) -> bool:
        return self.scope in (scope, Scope.ADMIN)

    def require(self, scope: Scope) -> None:
        if not self.may(scope):
            raise self.refusal(scope)

    def require_project(self, project_id: UUID) -> None:
        if self.project_id not in (None, project_id):
            raise Forbidden(f"This key works only in the project {self.project_id}.")

    def refusal(self, scope: Scope) -> Unauthenticated | Forbidden:
        if self.key_id is None:
            return Unauthenticated(f"This needs a key. {_HOW_TO_SEND}")
        return Forbidden(f"This needs a key with the scope {scope}, and yours has {self.scope}.")


def identify(connection: Connection, key: str | None) -> Caller:
    if key:
        stored = connection.execute(_VALID_KEY, {"digest": key_digest(key)}).first()
        if stored is None:
            raise Unauthenticated(f"That key is not valid, or was revoked. {_HOW_TO_SEND}")
        return Caller(*stored)
    if settings().auth == "off" and settings().is_private:
        return Caller("A local user", Scope.ADMIN)
    return Caller("A stranger", None)
