"""A cycle of the approval loop. What is quick and urgent comes first, and the brain last."""

from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json, transaction
from app.core.settings import settings
from app.domain.approvals import (
    OPEN,
    WINDOW,
    Proposal,
    catch_up,
    copy_events,
    current_health,
    due_for_follow_up,
    follow_up,
    hidden_low_rewards,
    record_health,
    uncopied_since,
)
from app.domain.tasks import TaskRun
from schemas.approvals import CycleSchema
from workers.workflows.cycle_ending import await_trials, check_notifiers
from workers.workflows.cycle_journal import Journal
from workers.workflows.cycle_proposals import propose_for


def run(task: TaskRun) -> Json:
    journal = Journal(task)
    task.report("Reading health")
    low_rewards: dict[str, float] = {}
    with journal.part("health"):
        low_rewards = task.step("health", partial(_check_health, task, journal))
    task.report("Following up")
    _catch_up(task, journal)
    _follow_up(task, journal)
    propose_for(task, journal, low_rewards)
    await_trials(task, journal)
    check_notifiers(task, journal)
    with transaction() as session:
        cycle = CycleSchema(exclude=["state", "finished_at"]).dump(journal.cycle(session))
    return {"cycle_id": cycle.pop("id"), **cycle}


def _check_health(task: TaskRun, journal: Journal, session: Session) -> Json:
    """The mean reward of each agent for which it is low, or that of its active prompt is."""
    if settings().trace_url and not settings().learn_url:
        with transaction() as reading:
            since = uncopied_since(reading)
        copy_events(task.fenced, None, since)
    # Apart, since it may name agents, and holds a lock from then on.
    with task.fenced() as reading:
        healths = current_health(reading)
    record_health(session, journal.cycle(session), healths)
    low = {it.agent: float(it.avg_reward or 0) for it in healths if it.has_low_reward}
    return low | hidden_low_rewards(session, healths)


def _catch_up(task: TaskRun, journal: Journal) -> None:
    external = select(Proposal).where(Proposal.state.in_(OPEN), Proposal.is_external)
    with transaction() as session:
        waiting = session.scalars(external).all()
    for proposal in waiting:
        with journal.part("registry", proposal.member.slug), task.fenced() as session:
            catch_up(session, proposal.id)


def _follow_up(task: TaskRun, journal: Journal) -> None:
    with transaction() as session:
        due = due_for_follow_up(session)
    for proposal in due:
        slug = proposal.member.slug
        with journal.part("follow_up", slug):
            copy_events(task.fenced, slug, (proposal.decided_at or clock.now()) - WINDOW)
            with task.fenced() as session:
                if follow_up(session, Proposal.get(session, proposal.id)):
                    cycle = journal.cycle(session)
                    cycle.followed_up = [*cycle.followed_up, str(proposal.id)]
