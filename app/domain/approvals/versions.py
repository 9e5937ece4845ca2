"""What belongs to one version of an agent's prompt: its own runs, and whether it was undone."""

from datetime import datetime

from sqlalchemy import and_, exists, func, or_, select
from sqlalchemy.orm import Session

from app.domain.approvals.health import Health, is_recent
from app.domain.approvals.models import Proposal, ProposalState
from app.domain.approvals.signals import REVISION, Condition, figures_of, may_be_of, reports
from app.domain.prompts import PromptVersion, RegisteredAgent, VersionState, active_prompt
from app.domain.traces import Trace
from app.integrations.companions import ReportedPrompt

Active = PromptVersion | ReportedPrompt


def took_over_at(session: Session, registered: RegisteredAgent, active: Active) -> datetime | None:
    """Return when the active version last replaced another, or None if it is the first."""
    if isinstance(active, PromptVersion):
        return active.activated_at if _has_retired(session, registered) else None
    approvals = select(func.max(Proposal.decided_at)).filter_by(
        agent_id=registered.agent_id, state=ProposalState.APPROVED, is_external=True
    )
    approved_at = session.scalar(approvals)
    is_first = approved_at is None and active.version <= 1
    return None if is_first else active.activated_at or approved_at


def own_runs(session: Session, registered: RegisteredAgent, active: Active) -> Condition:
    """Return the condition for the active version's recent runs.

    They report its revision, or report none and began since it took over.
    """
    since = took_over_at(session, registered, active)
    if since is None:
        return and_(is_recent(), may_be_of(active.revision))
    unreported = and_(REVISION.is_(None), Trace.dated_at >= since)
    return and_(is_recent(), or_(reports(active.revision), unreported))


def own_health(session: Session, registered: RegisteredAgent, active: Active) -> Health:
    """Return the agent's health on the active version's own runs."""
    return Health.of(
        registered.slug, figures_of(session, registered, own_runs(session, registered, active))
    )


def hidden_low_rewards(session: Session, healths: list[Health]) -> dict[str, float]:
    """Return, by slug, an active version's low mean reward that an earlier one's runs hide."""
    found = {}
    for health in healths:
        if not health.agent_id or not health.rewards or health.has_low_reward:
            continue
        registered = session.get_one(RegisteredAgent, health.agent_id)
        if _has_retired(session, registered) and (
            active := active_prompt(session, registered.agent_id)
        ):
            own = own_health(session, registered, active)
            if own.has_low_reward:
                found[health.agent] = float(own.avg_reward or 0)
    return found


def rolled_back_texts(session: Session, registered: RegisteredAgent, active: Active) -> list[str]:
    """Return the versions that were active once, and that the active one does not descend from."""
    if isinstance(active, PromptVersion):
        query = select(PromptVersion.version, PromptVersion.replaced_version, PromptVersion.text)
        query = query.filter_by(agent_id=registered.agent_id)
        rows = session.execute(query.where(PromptVersion.state != VersionState.DRAFT)).all()
    else:
        approved = select(Proposal.version, Proposal.base_version, Proposal.text).filter_by(
            agent_id=registered.agent_id, state=ProposalState.APPROVED, is_external=True
        )
        rows = session.execute(approved).all()
    versions = {version: (replaced, text) for version, replaced, text in rows}
    ancestor: int | None = active.version
    while ancestor in versions:
        ancestor, _ = versions.pop(ancestor)
    return [text for _, text in versions.values()]


def _has_retired(session: Session, registered: RegisteredAgent) -> bool:
    retired = (
        PromptVersion.agent_id == registered.agent_id,
        PromptVersion.state == VersionState.RETIRED,
    )
    return bool(session.scalar(select(exists().where(*retired))))
