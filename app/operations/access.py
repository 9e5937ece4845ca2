"""Keys, sign-in links, and the record of who decided what."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.domain.access import (
    TICKET_SECONDS,
    AuditEntry,
    Key,
    Scope,
    create_key as issue_key,
    issue_ticket,
    revoke_key as revoke,
)
from app.domain.projects import Project
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.access import (
    AuditPageSchema,
    CreatedKeySchema,
    KeyNameSchema,
    KeyPageSchema,
    KeySchema,
    NewKeySchema,
    SignInLinkSchema,
)
from schemas.common import PageQuerySchema


@operation("GET /api/keys", request=PageQuerySchema, reply=KeyPageSchema, scope=Scope.ADMIN)
def list_keys(context: Context, **paging: Any) -> Page[Key]:
    """List keys, revoked ones too."""
    return page(context.session, Key, **paging)


@operation("POST /api/keys", request=NewKeySchema, reply=CreatedKeySchema, status=201)
def create_key(context: Context, name: str, scope: str, project_id: UUID | None) -> Extended:
    """Create a key.

    The reply holds its text, which Ratchet cannot show again.
    """
    if not context.caller.has_admin_key:
        raise context.caller.refusal(Scope.ADMIN)
    if Scope(scope) is Scope.ADMIN:
        context.caller.require_holdout()
    if project_id:
        Project.get(context.session, project_id)
    key, text = issue_key(context.session, name, Scope(scope), project_id)
    return Extended(key, key=text)


@operation("POST /api/keys/{key_id}/rename", request=KeyNameSchema, reply=KeySchema)
def rename_key(context: Context, key_id: UUID, name: str) -> Key:
    """Give a key the name under which its holder appears from now on."""
    if not context.caller.has_admin_key:
        raise context.caller.refusal(Scope.ADMIN)
    key = Key.get(context.session, key_id, lock=True)
    key.name = name
    return key


@operation("POST /api/keys/{key_id}/revoke", reply=KeySchema)
def revoke_key(context: Context, key_id: UUID) -> Key:
    """Revoke a key, with immediate effect."""
    return revoke(context.session, key_id)


@operation("GET /api/audit", request=PageQuerySchema, reply=AuditPageSchema, scope=Scope.ADMIN)
def list_audit_entries(context: Context, **paging: Any) -> Page[AuditEntry]:
    """List every write, and whose key made it, newest first."""
    return page(context.session, AuditEntry, newest_first=True, **paging)


@operation("POST /api/sign-in-links", reply=SignInLinkSchema, status=201)
def create_sign_in_link(context: Context) -> Json:
    """Make a link that signs one browser in to the web admin, as the holder of this key."""
    if context.caller.key_id is None:
        raise context.caller.refusal(Scope.ADMIN)
    path = f"/sign-in?ticket={issue_ticket(context.caller.key_id)}"
    return {"path": path, "valid_seconds": TICKET_SECONDS}
