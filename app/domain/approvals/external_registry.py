"""A proposal whose draft is in the registry at PROMPTS_URL, where things may happen unseen."""

from app.core.errors import Unavailable
from app.domain.approvals.models import Proposal
from app.domain.approvals.staleness import Stale, staleness
from app.integrations.companions import services


class Unconfirmed(Unavailable):
    """The external registry was asked to activate a draft, and may or may not have."""


def activate_externally(proposal: Proposal) -> None:
    """Safe to repeat: an earlier try may have got through although its answer did not."""
    active = _external_version(proposal)
    if active == proposal.version:
        return
    if active != proposal.base_version:
        raise Stale(f"This proposal is stale. {staleness(proposal, active)}")
    try:
        external_registry().activate(proposal.member.slug, proposal.version, proposal.base_version)
    except Unavailable as error:
        raise Unconfirmed(
            f"{error} The draft may or may not be active there. Approve again, which is safe."
        ) from None


def is_active_externally(proposal: Proposal) -> bool:
    try:
        return _external_version(proposal) == proposal.version
    except Unavailable:
        # An outage blocks a rejection only where an approval may have got through.
        if proposal.approval_tried_by:
            raise
        return False


def _external_version(proposal: Proposal) -> int | None:
    active = external_registry().active(proposal.member.slug)
    return active.version if active else None


def external_registry() -> services.PromptsService:
    if prompts := services.prompts():
        return prompts
    raise Unavailable("The draft is in an external registry, but PROMPTS_URL is no longer set.")
