"""Follows up an approved prompt after 24 hours, by its mean reward and by a statistical verdict."""

from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from sqlalchemy import and_, func, or_, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.settings import settings
from app.domain.approvals.health import WINDOW, Health, current_health
from app.domain.approvals.models import (
    FollowUp,
    Proposal,
    ProposalOutcome,
    ProposalState,
    RewardSummary,
)
from app.domain.approvals.proposals import changes_of, words_behind
from app.domain.approvals.signals import (
    REVISION,
    REWARD_KEY,
    figures_of,
    of_agent,
    reports,
    within,
)
from app.domain.memory import LessonEvidence, LessonKind, write_lesson
from app.domain.notifications import raise_alert
from app.domain.production import (
    Deployment,
    DeploymentKind,
    MeasurementDefinition,
    Metric,
    Period,
    WindowVerdict,
    compare_periods,
    format_time,
)
from app.domain.prompts import lock_prompt

LEAST_GAIN = Fraction("0.05")
_DEFINITION = MeasurementDefinition(
    metric=Metric.QUALITY, score_key=REWARD_KEY, direction="higher", threshold=float(LEAST_GAIN)
)
_LESSONS = {"improved": LessonKind.IMPROVED, "regressed": LessonKind.REGRESSED}


@dataclass(frozen=True)
class _Rewards:
    mean: Fraction | None
    count: int | None

    @property
    def is_enough(self) -> bool:
        return self.count is None or self.count >= settings().cycle_min_events

    def summary(self) -> RewardSummary:
        return RewardSummary(None if self.mean is None else float(self.mean), self.count)


def due_for_follow_up(session: Session) -> list[Proposal]:
    """Return the proposals that were approved 24 hours ago or more, and have no outcome."""
    approved = select(Proposal).filter_by(state=ProposalState.APPROVED, outcome=None)
    due = approved.where(Proposal.decided_at <= clock.now() - WINDOW)
    return list(session.scalars(due.order_by(Proposal.position)))


def record_follow_up(session: Session, proposal: Proposal) -> bool:
    """Store a proposal's outcome and report it. Return False if another cycle has done so."""
    lock_prompt(session, proposal.registered)
    session.refresh(proposal)
    if proposal.outcome or proposal.decided_at is None:
        return False
    approved_at = proposal.decided_at
    replaced_at = _replaced_at(session, proposal, approved_at)
    before, after, note = _both_sides(session, proposal, approved_at, replaced_at)
    if replaced_at:
        note = f"{note} Another version replaced it at {format_time(replaced_at)}.".strip()
    gain = None if before.mean is None or after.mean is None else after.mean - before.mean
    is_known = before.is_enough and after.is_enough
    is_better = is_known and gain is not None and gain > LEAST_GAIN
    comparison = compare_periods(
        session,
        proposal.registered.agent,
        _DEFINITION,
        environment=None,
        reference=Period(approved_at - WINDOW, approved_at),
        current=Period(approved_at, approved_at + WINDOW),
        revisions=(proposal.base_revision, proposal.revision),
        prompt_revisions=True,
        whose=of_agent(proposal.registered),
    )
    change = f"A side has fewer than {settings().cycle_min_events} rewards."
    if is_known and before.mean is not None and after.mean is not None:
        change = f"Mean reward went from {float(before.mean):.3g} to {float(after.mean):.3g}."
    proposal.outcome = ProposalOutcome.SUCCESSFUL if is_better else ProposalOutcome.INCONCLUSIVE
    summary = f"{change} {note}".strip()
    proposal.follow_up = FollowUp(
        before.summary(), after.summary(), summary, comparison.verdict, comparison
    )
    _report(session, proposal, summary, comparison)
    return True


def _replaced_at(session: Session, proposal: Proposal, approved_at: datetime) -> datetime | None:
    """Return when a rollback or another approval ended the prompt's 24 hours early."""
    others = select(func.min(Deployment.deployed_at)).where(
        Deployment.agent_id == proposal.agent_id,
        Deployment.kind == DeploymentKind.PROMPT,
        Deployment.revision != proposal.revision,
        Deployment.deployed_at.between(approved_at, approved_at + WINDOW),
    )
    return session.scalar(others)


def _base_active_since(session: Session, proposal: Proposal, approved_at: datetime) -> datetime:
    """Return when the replaced version took over, or else the start of the 24 hours before."""
    took_over = select(func.max(Deployment.deployed_at)).where(
        Deployment.agent_id == proposal.agent_id,
        Deployment.kind == DeploymentKind.PROMPT,
        Deployment.revision == proposal.base_revision,
        Deployment.deployed_at < approved_at,
    )
    return session.scalar(took_over) or approved_at - WINDOW


def _both_sides(
    session: Session, proposal: Proposal, approved_at: datetime, replaced_at: datetime | None
) -> tuple[_Rewards, _Rewards, str]:
    if settings().learn_url and not settings().trace_url:
        slug = proposal.registered.slug
        known = (health for health in current_health(session) if health.agent == slug)
        now = next(known, Health(slug, None, None, 0, 0))
        note = "Without TRACE_URL, these are LEARN_URL's means at the proposal and now."
        then = _Rewards(Fraction(repr(proposal.avg_reward)), None)
        its_own = _Rewards(None, 0) if replaced_at else _Rewards(now.avg_reward, now.rewards)
        return then, its_own, note
    registered, note = proposal.registered, ""
    earlier = within(approved_at - WINDOW, approved_at)
    # A run that reports no revision is the old prompt's only since that one became active.
    while_active = within(_base_active_since(session, proposal, approved_at), approved_at)
    of_base = or_(reports(proposal.base_revision), and_(REVISION.is_(None), while_active))
    later = within(approved_at, approved_at + WINDOW)
    before = figures_of(session, registered, earlier, of_base)
    after = figures_of(session, registered, later, reports(proposal.revision))
    if not figures_of(session, registered, later, REVISION.is_not(None)).events:
        after = figures_of(
            session, registered, within(approved_at, replaced_at or approved_at + WINDOW)
        )
        if after.events:
            note = "No event reports its prompt revision, so some may be of the old prompt."
    sides = (_Rewards(side.avg_reward, side.rewards) for side in (before, after))
    return next(sides), next(sides), note


def _report(session: Session, proposal: Proposal, summary: str, comparison: WindowVerdict) -> None:
    agent, verdict = proposal.registered.agent, comparison.verdict
    prompt = f"Version {proposal.version} of the prompt of {proposal.registered.slug}"
    judged = f"The statistical verdict is {verdict.replace('_', ' ')}."
    raise_alert(
        session,
        key=f"follow-up:{proposal.id}",
        kind="follow_up",
        title=f"{prompt}: {proposal.outcome} after 24 hours",
        text=" ".join([summary, judged, *comparison.reasons, comparison.caveat]),
        project_id=agent.project_id,
        agent_id=agent.id,
        path=f"/proposals/{proposal.id}",
    )
    if kind := _LESSONS.get(verdict):
        changes = words_behind(session, proposal).redact(changes_of(proposal))
        write_lesson(
            session,
            key=f"proposal:{proposal.id}",
            project_id=agent.project_id,
            agent_id=agent.id,
            kind=kind,
            title=f"{prompt} {verdict} in production",
            text=f"{summary} {judged}\n\nThe change:\n{changes}",
            uncertainty=comparison.caveat,
            evidence=[
                LessonEvidence("proposal", proposal.id),
                LessonEvidence("deployment", str(proposal.deployment_id)),
            ],
        )
