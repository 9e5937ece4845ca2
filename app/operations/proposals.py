"""The prompts that cycles propose, and the decisions on them."""

from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import false

from app.core.errors import Conflict
from app.domain import approvals
from app.domain.approvals import Proposal, Unconfirmed, known_agent
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.approvals import (
    ProposalPageSchema,
    ProposalQuerySchema,
    ProposalSchema,
    RejectionSchema,
)


@operation("GET /api/proposals", request=ProposalQuerySchema, reply=ProposalPageSchema)
def list_proposals(
    context: Context, agent: str | None, limit: int, cursor: str | None, **filters: Any
) -> Page[Proposal]:
    """List proposed prompts, newest first. Those in the state `pending` await a person."""
    session = context.session
    conditions = [getattr(Proposal, name) == value for name, value in filters.items() if value]
    if agent:
        registered = known_agent(session, context.caller, context.named_project, agent)
        conditions.append(Proposal.agent_id == registered.agent_id if registered else false())
    return page(session, Proposal, *conditions, limit=limit, cursor=cursor, newest_first=True)


@operation("GET /api/proposals/{proposal_id}", reply=ProposalSchema)
def get_proposal(context: Context, proposal_id: UUID) -> Proposal:
    """Show a proposal: its diff, its offline test, the decision and the follow-up."""
    return Proposal.get(context.session, proposal_id)


@operation("POST /api/proposals/{proposal_id}/approve", reply=ProposalSchema)
def approve_proposal(context: Context, proposal_id: UUID) -> Proposal:
    """Make a pending proposal's draft the active prompt. It is a person's decision.

    It records a deployment. A proposal that is stale, or already decided, is refused.
    """
    proposal, actor = Proposal.get(context.session, proposal_id), context.caller.name
    try:
        return approvals.approve_proposal(context.session, proposal, actor)
    except Unconfirmed:
        context.if_refused(
            partial(approvals.note_lost_approval, proposal_id=proposal_id, actor=actor)
        )
        raise
    except Conflict:
        if proposal.is_external:
            context.if_refused(partial(approvals.sync_external_proposal, proposal_id=proposal_id))
        raise


@operation(
    "POST /api/proposals/{proposal_id}/reject", request=RejectionSchema, reply=ProposalSchema
)
def reject_proposal(context: Context, proposal_id: UUID, reason: str | None) -> Proposal:
    """Turn a proposal down. Give a reason: it becomes a lesson, which the next proposal sees."""
    proposal = Proposal.get(context.session, proposal_id)
    return approvals.reject_proposal(context.session, proposal, context.caller.name, reason)
