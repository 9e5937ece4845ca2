"""What was decided about each version of a prompt, by whom and when."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from app.domain.approvals.models import OPEN, Proposal, ProposalState
from app.domain.prompts import PromptVersion


class DecisionKind(StrEnum):
    """What a decision did to a version."""

    ACTIVATED = "activated"
    APPROVED = "approved"
    REJECTED = "rejected"
    STALE = "stale"
    REPLACED = "replaced"
    ROLLED_BACK = "rolled_back"
    # It became active again.
    RESTORED = "restored"


@dataclass(frozen=True)
class VersionDecision:
    """One decision about a version of a prompt."""

    kind: DecisionKind
    by: str | None
    at: datetime
    # The version that took its place, or whose place it took.
    other_version: int | None = None
    reason: str | None = None


@dataclass(frozen=True)
class VersionHistory:
    """A version's decisions, oldest first, and the proposal that drafted it."""

    decisions: list[VersionDecision]
    proposal_id: UUID | None
    proposal_state: ProposalState | None


def histories_of(session: Session, agent_id: UUID) -> dict[int, VersionHistory]:
    """Return the history of each version of an agent's prompt, by its number."""
    own = select(PromptVersion).filter_by(agent_id=agent_id).options(defer(PromptVersion.text))
    versions = session.scalars(own).all()
    proposed = select(Proposal).filter_by(agent_id=agent_id, is_external=False)
    proposals = {each.version: each for each in session.scalars(proposed)}
    decisions: defaultdict[int, list[VersionDecision]] = defaultdict(list)
    first_active = {each.version: each.activations[0].at for each in versions if each.activations}
    for version in versions:
        for number, decision in _of_activations(
            version, version.version in proposals, first_active
        ):
            decisions[number].append(decision)
    for number, proposal in proposals.items():
        if proposal.state not in (*OPEN, ProposalState.APPROVED):
            decisions[number].append(_of_unapproved(proposal, versions))
    histories = {}
    for version in versions:
        its = proposals.get(version.version)
        in_order = sorted(decisions[version.version], key=lambda each: each.at)
        histories[version.version] = VersionHistory(
            in_order, its.id if its else None, its.state if its else None
        )
    return histories


def _of_activations(
    version: PromptVersion, was_proposed: bool, first_active: Mapping[int, datetime]
) -> Iterator[tuple[int, VersionDecision]]:
    """Yield what each activation did to this version and to the one before, with their numbers."""
    first = DecisionKind.APPROVED if was_proposed else DecisionKind.ACTIVATED
    for times_before, each in enumerate(version.activations):
        kind = DecisionKind.RESTORED if times_before else first
        yield version.version, VersionDecision(kind, each.by, each.at, each.replaced)
        if each.replaced is not None:
            is_rollback = times_before and version.activations[0].at < first_active.get(
                each.replaced, each.at
            )
            kind = DecisionKind.ROLLED_BACK if is_rollback else DecisionKind.REPLACED
            yield each.replaced, VersionDecision(kind, each.by, each.at, version.version)


def _of_unapproved(proposal: Proposal, versions: Sequence[PromptVersion]) -> VersionDecision:
    at = proposal.decided_at or proposal.created_at
    if proposal.state is ProposalState.REJECTED:
        return VersionDecision(
            DecisionKind.REJECTED, proposal.decided_by, at, reason=proposal.decision_reason
        )
    # A proposal goes stale when another version is activated, so name who activated that.
    earlier = [(it.at, it.by) for each in versions for it in each.activations if it.at <= at]
    by = max(earlier)[1] if earlier else None
    return VersionDecision(DecisionKind.STALE, by, at, reason=proposal.decision_reason)
