"""Whether an agent with low rewards gets a proposal now, and what the brain is shown for it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.settings import settings
from app.domain.approvals.health import WINDOW, Health
from app.domain.approvals.models import OPEN, Proposal, ProposalState
from app.domain.approvals.signals import REWARD, Condition, StoredEvent, read_events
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
from app.domain.secrets import CustomerText, CustomerWords, Masker, masker_for
from app.domain.traces import FAILED, Trace

_FAILURES, _SUCCESSES, _CANDIDATES = 12, 3, 200
_LONGEST_EXCERPT = 600


@dataclass(frozen=True)
class ExampleRun:
    """A run in production as the brain is shown it, shortened and masked."""

    input: str | None = None
    output: str | None = None
    error: str | None = None
    reward: float | None = None


@dataclass(frozen=True)
class Brief:
    """An agent's active prompt, with the runs and earlier drafts that a rewrite goes by."""

    agent_id: UUID
    project_id: UUID
    version: int
    revision: str
    text: str
    avg_reward: float
    reason: str
    # The worst and the best come first.
    failures: list[ExampleRun]
    successes: list[ExampleRun]
    trace_ids: list[str]
    rejected_texts: list[str]
    rolled_back_texts: list[str] = field(default_factory=list)
    may_quote_customers: bool = False

    @property
    def protected_words(self) -> CustomerWords:
        """What a draft must not quote from these runs."""
        runs = [] if self.may_quote_customers else [*self.failures, *self.successes]
        return CustomerWords(CustomerText([run.input], [run.output]) for run in runs)


def why_not_now(session: Session, registered: RegisteredAgent, active: Active) -> str | None:
    """Return why an agent with low rewards gets no proposal in this cycle, if it does not."""
    latest = (
        select(Proposal).filter_by(agent_id=registered.agent_id).order_by(Proposal.position.desc())
    )
    last = session.scalar(latest.limit(1))
    if registered.agent.excluded:
        return "It is excluded."
    if last and last.state in OPEN:
        awaited = "its offline test" if last.state is ProposalState.TESTING else "a decision"
        return f"The proposal {last.id} still awaits {awaited}."
    own = own_health(session, registered, active)
    if own.has_low_reward or _only_learn_knows(session, registered, active, own):
        return None
    return f"Its low rewards are not those of version {active.version}, which is active."


def _only_learn_knows(
    session: Session, registered: RegisteredAgent, active: Active, own: Health
) -> bool:
    """Return whether LEARN_URL's mean must stand in for the active version's own.

    That mean is of all versions, so it speaks only for one that has been active for the whole day.
    """
    if not settings().learn_url or (own.rewards or 0) >= settings().cycle_min_events:
        return False
    since = took_over_at(session, registered, active)
    return since is None or since <= clock.now() - WINDOW


def brief_for(
    session: Session, registered: RegisteredAgent, active: Active, avg_reward: float
) -> Brief:
    """Gather an agent's brief. `avg_reward` stands in where the version has no runs here."""
    if (own := own_health(session, registered, active)).has_low_reward:
        avg_reward = float(own.avg_reward or 0)
    threshold = settings().reward_threshold
    mask = masker_for(session, registered.agent.project_id)
    recent = own_runs(session, registered, active)

    def examples(*conditions: Condition, first: object, count: int) -> list[StoredEvent]:
        order = [first, Trace.key.desc()]
        found = read_events(
            session, registered, recent, *conditions, order=order, limit=_CANDIDATES
        )
        return _unsealed(session, registered, _distinct(found))[:count]

    failures = examples(or_(threshold > REWARD, FAILED), first=REWARD.asc(), count=_FAILURES)
    successes = examples(threshold <= REWARD, ~FAILED, first=REWARD.desc(), count=_SUCCESSES)
    rejected = select(Proposal.text).filter_by(
        agent_id=registered.agent_id, state=ProposalState.REJECTED
    )
    return Brief(
        agent_id=registered.agent_id,
        project_id=registered.agent.project_id,
        version=active.version,
        revision=active.revision,
        text=active.text,
        avg_reward=avg_reward,
        reason=f"Its mean reward over 24 hours was {avg_reward:.3g}, which is below {threshold}.",
        failures=[_shown(event, mask) for event in failures],
        successes=[_shown(event, mask) for event in successes],
        trace_ids=[event.id for event in failures],
        rejected_texts=list(session.scalars(rejected.order_by(Proposal.position.desc()).limit(20))),
        rolled_back_texts=rolled_back_texts(session, registered, active),
        may_quote_customers=registered.agent.may_quote_customers,
    )


def _distinct(events: list[StoredEvent]) -> list[StoredEvent]:
    """Return the events that have some text, without repeats."""
    shown: dict[object, StoredEvent] = {}
    for event in events:
        if event.input or event.output or isinstance(event.error, str):
            shown.setdefault(event.input or (event.output, event.error), event)
    return list(shown.values())


def _unsealed(
    session: Session, registered: RegisteredAgent, events: list[StoredEvent]
) -> list[StoredEvent]:
    """Return the events whose input is no validation or holdout case."""
    marks = [_fingerprints(event.input) for event in events]
    datasets = select(Evaluator.dataset_id).filter_by(agent_id=registered.agent_id)
    judging = select(Case.fingerprint).where(
        Case.dataset_id.in_(datasets),
        Case.split != Split.TRAIN,
        Case.fingerprint.in_(set().union(*marks)),
    )
    sealed = set(session.scalars(judging))
    return [event for event, its in zip(events, marks, strict=True) if sealed.isdisjoint(its)]


def _fingerprints(text: str | None) -> set[str]:
    """Return an input's fingerprints as text, and as the JSON that it may be."""
    marks = {fingerprint(text)}
    with suppress(ValueError, RecursionError):
        marks.add(fingerprint(json.loads(text or "")))
    return marks


def _shown(event: StoredEvent, mask: Masker) -> ExampleRun:
    def excerpt(text: object) -> str | None:
        return mask.excerpt(text, _LONGEST_EXCERPT) if isinstance(text, str) else None

    return ExampleRun(
        excerpt(event.input), excerpt(event.output), excerpt(event.error), event.reward
    )
