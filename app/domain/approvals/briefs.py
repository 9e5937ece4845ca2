"""Whether an agent with low rewards gets a proposal now, and what the brain is shown for it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.settings import settings
from app.domain.approvals.health import WINDOW, Health
from app.domain.approvals.models import OPEN, Proposal, ProposalState
from app.domain.approvals.signals import FAILED, REWARD, Condition, StoredEvent, read_events
from app.domain.approvals.versions import (
    Active,
    own_health,
    own_runs,
    rolled_back_texts,
    took_over_at,
)
from app.domain.datasets import Case, Split, fingerprint
from app.domain.evaluation import Evaluator
from app.domain.prompts import RegisteredAgent
from app.domain.secrets import Masker, masker_for
from app.domain.traces import Trace

_FAILURES, _SUCCESSES, _CANDIDATES = 12, 3, 200
_LONGEST_EXCERPT = 600


@dataclass(frozen=True)
class Brief:
    """Plain values, since a task stores it in a step."""

    agent_id: str
    project_id: str
    version: int
    revision: str
    text: str
    avg_reward: float
    reason: str
    # Masked. The worst and the best come first.
    failures: list[Json]
    successes: list[Json]
    trace_ids: list[str]
    rejected_texts: list[str]
    rolled_back_texts: list[str] = field(default_factory=list)


def why_not_now(session: Session, member: RegisteredAgent, active: Active) -> str | None:
    latest = select(Proposal).filter_by(agent_id=member.agent_id).order_by(Proposal.position.desc())
    last = session.scalar(latest.limit(1))
    if member.agent.excluded:
        return "It is excluded."
    if last and last.state in OPEN:
        awaited = "its offline test" if last.state is ProposalState.TESTING else "a decision"
        return f"The proposal {last.id} still awaits {awaited}."
    own = own_health(session, member, active)
    if own.has_low_reward or _only_learn_knows(session, member, active, own):
        return None
    return f"Its low rewards are not those of version {active.version}, which is active."


def _only_learn_knows(
    session: Session, member: RegisteredAgent, active: Active, own: Health
) -> bool:
    """LEARN_URL's mean is of all versions, so it speaks only for one that has had the whole day."""
    if not settings().learn_url or (own.rewards or 0) >= settings().cycle_min_events:
        return False
    since = took_over_at(session, member, active)
    return since is None or since <= clock.now() - WINDOW


def brief_for(
    session: Session, member: RegisteredAgent, active: Active, avg_reward: float
) -> Brief:
    """`avg_reward` is the agent's, which stands in where the version's own runs are not here."""
    if (own := own_health(session, member, active)).has_low_reward:
        avg_reward = float(own.avg_reward or 0)
    threshold = settings().reward_threshold
    mask = masker_for(session, member.agent.project_id)
    recent = own_runs(session, member, active)

    def examples(*conditions: Condition, first: object, count: int) -> list[StoredEvent]:
        order = [first, Trace.key.desc()]
        found = read_events(session, member, recent, *conditions, order=order, limit=_CANDIDATES)
        return _unsealed(session, member, _distinct(found))[:count]

    failures = examples(or_(threshold > REWARD, FAILED), first=REWARD.asc(), count=_FAILURES)
    successes = examples(threshold <= REWARD, ~FAILED, first=REWARD.desc(), count=_SUCCESSES)
    rejected = select(Proposal.text).filter_by(
        agent_id=member.agent_id, state=ProposalState.REJECTED
    )
    return Brief(
        agent_id=str(member.agent_id),
        project_id=str(member.agent.project_id),
        version=active.version,
        revision=active.revision,
        text=active.text,
        avg_reward=avg_reward,
        reason=f"Its mean reward over 24 hours was {avg_reward:.3g}, which is below {threshold}.",
        failures=[_shown(signal, mask) for signal in failures],
        successes=[_shown(signal, mask) for signal in successes],
        trace_ids=[signal.id for signal in failures],
        rejected_texts=list(session.scalars(rejected.order_by(Proposal.position.desc()).limit(20))),
        rolled_back_texts=rolled_back_texts(session, member, active),
    )


def _distinct(signals: list[StoredEvent]) -> list[StoredEvent]:
    """Those that show something, each thing once."""
    shown: dict[object, StoredEvent] = {}
    for signal in signals:
        if signal.input or signal.output or isinstance(signal.error, str):
            shown.setdefault(signal.input or (signal.output, signal.error), signal)
    return list(shown.values())


def _unsealed(
    session: Session, member: RegisteredAgent, signals: list[StoredEvent]
) -> list[StoredEvent]:
    """Cases may come from production too, and the brain must not see those that judge it."""
    marks = [_fingerprints(signal.input) for signal in signals]
    datasets = select(Evaluator.dataset_id).filter_by(agent_id=member.agent_id)
    judging = select(Case.fingerprint).where(
        Case.dataset_id.in_(datasets),
        Case.split != Split.TRAIN,
        Case.fingerprint.in_(set().union(*marks)),
    )
    sealed = set(session.scalars(judging))
    return [signal for signal, its in zip(signals, marks, strict=True) if sealed.isdisjoint(its)]


def _fingerprints(text: str | None) -> set[str]:
    """An input that was an object is stored as its JSON."""
    marks = {fingerprint(text)}
    with suppress(ValueError, RecursionError):
        marks.add(fingerprint(json.loads(text or "")))
    return marks


def _shown(signal: StoredEvent, mask: Masker) -> Json:
    texts = {"input": signal.input, "output": signal.output, "error": signal.error}
    shown: Json = {
        name: mask.excerpt(text, _LONGEST_EXCERPT)
        for name, text in texts.items()
        if isinstance(text, str)
    }
    return shown if signal.reward is None else {**shown, "reward": signal.reward}
