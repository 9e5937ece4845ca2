"""A proposal is for one version of a prompt, and for no later one."""

from app.core.errors import Conflict
from app.domain.approvals.models import Proposal


class Stale(Conflict):
    """The prompt that a proposal was written for is no longer the active one."""


def staleness(proposal: Proposal, active: int | None) -> str:
    now = "the registry has no prompt now" if active is None else f"version {active} replaced that"
    return f"It was written for version {proposal.base_version}, and {now}."
