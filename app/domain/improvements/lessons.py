"""Writes the lessons of a Go. Brains read them, so they hold only the holdout's verdict."""

import re
from collections import Counter
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.diffs import diff_lines
from app.core.text import counted, one_line, shorten
from app.domain.agents import Agent
from app.domain.changes import Attempt, AttemptStatus
from app.domain.improvements.models import Improvement
from app.domain.memory import (
    Lesson,
    LessonEvidence,
    LessonKind,
    LessonVersion,
    improvement_key,
    write_lesson,
)
from app.domain.search import NO_PROPOSAL, Goal, attempts_of
from app.domain.secrets import CustomerWords

_FAILURES = (AttemptStatus.LOST, AttemptStatus.REFUSED, AttemptStatus.FAILED)
_LISTED_FAILURES = 8
_OFFLINE = "It was measured offline on one evaluator, and says nothing of production."
_NOT_SHOWN = "It was not shown to help. Other cases or another scorer may show otherwise."
_VERDICT_IN_TITLE = re.compile(r", (not )?verified:")
# Lessons of 0.1.0 have the first wording.
_VERDICT_IN_TEXT = re.compile(r"(?:(?<=cases it was )|(?<=the holdout it was ))[^.]*")


def write_lessons(
    session: Session,
    agent: Agent,
    task_id: UUID,
    goal: Goal,
    why_none: str | None,
    words: CustomerWords,
) -> None:
    """Write a lesson for each finalist, and one for all attempts that failed earlier.

    Customers' `words` are left out, since a later brain could copy them from there.
    """
    attempts = attempts_of(session, [task_id])
    of_task = select(Improvement).where(Improvement.attempt_id.in_([each.id for each in attempts]))
    improvements = session.scalars(of_task.order_by(Improvement.position)).all()
    write = partial(write_lesson, session, project_id=agent.project_id, agent_id=agent.id)
    task = LessonEvidence("task", task_id)
    for record in improvements:
        attempt, verdict = record.attempt, "verified" if record.verified else "not verified"
        write(
            key=improvement_key(record.id),
            kind=LessonKind.VERIFIED if record.verified else LessonKind.NOT_VERIFIED,
            title=words.redact(f"{goal.name.capitalize()}, {verdict}: {attempt.summary}"),
            text=words.redact(
                f"A Go for {goal.name} chose this change ({attempt.summary}), and on the "
                f"holdout it was {_verdict(record)}.{_measured(goal, attempt)}\n"
                + _change(attempt, words, 1500)
            ),
            uncertainty=_OFFLINE if record.verified else _NOT_SHOWN,
            evidence=[
                task,
                LessonEvidence("improvement", record.id),
                LessonEvidence("attempt", attempt.id),
            ],
        )
    failed = [
        attempt
        for attempt in attempts
        if attempt.status in _FAILURES and attempt.summary != NO_PROPOSAL
    ]
    if failed or not improvements:
        tally = Counter(attempt.proposer for attempt in failed)
        listed = failed[-_LISTED_FAILURES:]
        outcome = f"{counted(len(failed), 'attempt')} did not help" if failed else "nothing found"
        lines = [
            why_none,
            tally and f"Failed: {', '.join(f'{n} by {name}' for name, n in tally.items())}.",
            *(_failure(attempt, words) for attempt in listed),
        ]
        write(
            key=f"task:{task_id}",
            kind=LessonKind.FAILED,
            title=f"{goal.name.capitalize()}: {outcome}",
            text=words.redact("\n".join(str(line) for line in lines if line)),
            uncertainty="Each was tried on a few cases, so a small gain may have been missed.",
            evidence=[task, *(LessonEvidence("attempt", attempt.id) for attempt in listed)],
        )


def restate_lesson(session: Session, record: Improvement) -> None:
    """Write a new version of a finalist's lesson, as reviews or a fresh holdout have left it."""
    key = improvement_key(record.id)
    of_lesson = select(Lesson, LessonVersion).join(LessonVersion).where(Lesson.key == key)
    if (found := session.execute(of_lesson.where(LessonVersion.version == 1)).first()) is None:
        return
    lesson, first = found
    verdict = "verified" if record.verified else "not verified"
    write_lesson(
        session,
        key=key,
        project_id=lesson.project_id,
        agent_id=record.agent_id,
        kind=LessonKind.VERIFIED if record.verified else LessonKind.NOT_VERIFIED,
        title=_VERDICT_IN_TITLE.sub(f", {verdict}:", first.title, count=1),
        text=_VERDICT_IN_TEXT.sub(_verdict(record), first.text, count=1),
        uncertainty=_OFFLINE if record.verified else _NOT_SHOWN,
        evidence=first.evidence,
    )


def _verdict(record: Improvement) -> str:
    """Return the verdict in words without a full stop, by which a later version finds its end."""
    if record.is_ruled_out:
        return "not verified: it passed at first, but a fresh holdout ruled the gain out"
    if record.verified:
        return "verified" + ", but not again on a fresh holdout" * bool(record.failed_again_id)
    if record.review:
        return "not verified: its scores rose, but blind reviews have not confirmed a gain"
    return "not verified"


def _measured(goal: Goal, attempt: Attempt) -> str:
    value = getattr(attempt.validation, goal.field, None)
    cases = counted(attempt.validation_cases, "validation case")
    return "" if value is None else f" On {cases}, {goal.noun} was {goal.show(value)}."


def _failure(attempt: Attempt, words: CustomerWords) -> str:
    reason = shorten(words.redact(attempt.reason.partition("\n")[0]), 160)
    return f"- {attempt.summary}: {reason} {one_line(_change(attempt, words, 200))}".rstrip()


def _change(attempt: Attempt, words: CustomerWords, room: int) -> str:
    """Return the lines that it added. Examples are left out: they teach a brain nothing."""
    if attempt.proposer == "demonstrations" or not attempt.patch:
        return ""
    lines = diff_lines(attempt.patch.decode(errors="replace"))
    added = [line.text[1:] for line in lines if line.kind == "added"]
    # Before it is shortened, since half of an address or a sentence would not be found.
    return shorten("It wrote: " + words.redact("\n".join(added)), room) if added else ""
