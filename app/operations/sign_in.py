"""Signing a browser in."""

from app.core.database import Json
from app.domain.access import TICKET_SECONDS, Scope, issue_ticket
from app.operations.operation import Context, operation
from schemas.sign_in import SignInLinkSchema


@operation("POST /api/sign-in-links", reply=SignInLinkSchema, status=201)
def create_sign_in_link(context: Context) -> Json:
    """Make a link that signs one browser in to the web admin, as the holder of this key."""
    if context.caller.key_id is None:
        raise context.caller.refusal(Scope.ADMIN)
    path = f"/sign-in?ticket={issue_ticket(context.caller.key_id)}"
    return {"path": path, "valid_seconds": TICKET_SECONDS}
