"""Recalls lessons for a task, and records what its brain made of them."""

from dataclasses import dataclass, replace
from uuid import UUID

from sqlalchemy import func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.text import storable
from app.domain.memory.briefing import RecalledLesson, Remark, lesson_briefing, without_remarks
from app.domain.memory.models import Lesson, LessonKind, LessonUse, Stance, any_word
from app.domain.secrets import Masker
from app.domain.tasks import TaskRun
from app.integrations.brains import Answerer, BrainReply, ModelProfile

_FROM_PRODUCTION = (LessonKind.IMPROVED, LessonKind.REGRESSED)
_RECORD_USE = insert(LessonUse).on_conflict_do_nothing()
_MOST_REMARKS = 30
_LONGEST_REASON = 500


@dataclass(frozen=True)
class Recalled:
    """The lessons that one task was given."""

    task: TaskRun
    lessons: list[RecalledLesson]

    @property
    def briefing(self) -> str:
        """The part of a prompt that gives the lessons, and asks what became of them."""
        return lesson_briefing(self.lessons)

    def briefing_for(self, profile: ModelProfile) -> str:
        """Return the briefing, shortened for a model that follows only short requests."""
        return lesson_briefing(self.lessons, profile.is_tiny)

    def ask(self, brain: Answerer, prompt: str, max_tokens: int | None = None) -> BrainReply:
        """Ask with the lessons in the prompt, and return the reply without its remarks."""
        if not self.lessons:
            return brain.ask(prompt, max_tokens=max_tokens)
        reply = brain.ask(f"{self.briefing_for(brain.profile)}\n\n{prompt}", max_tokens=max_tokens)
        return replace(reply, text=self.settle(reply.answer))

    def settle(self, text: str) -> str:
        """Record what a reply says of the lessons, and return the rest of it."""
        if not self.lessons:
            return text
        rest, remarks = without_remarks(text, self.lessons)
        if remarks:
            with self.task.fenced() as session:
                for remark in remarks[:_MOST_REMARKS]:
                    session.execute(_RECORD_USE, self._use(remark))
        return rest

    def _use(self, remark: Remark) -> Json:
        reason = Masker().excerpt(storable(remark.reason), _LONGEST_REASON) or None
        for lesson in self.lessons:
            if remark.label.lower() in (lesson.label.lower(), lesson.id):
                return {**_use_of(self.task, lesson), "stance": remark.stance, "reason": reason}
        return {
            "task_id": self.task.id,
            "label": remark.label,
            "stance": Stance.REFUSED,
            "reason": f"The model said that it {remark.stance} a lesson that it was not given.",
        }


@dataclass(frozen=True)
class _RecallStep:
    lessons: list[RecalledLesson]


def recall_lessons(
    task: TaskRun, project_id: UUID, agent_id: UUID, query: str, limit: int = 6
) -> Recalled:
    """Return the lessons most relevant to a query.

    It is a step of the task, so a resumed task gets the same versions.
    """

    def choose(session: Session) -> _RecallStep:
        found = [
            RecalledLesson.of(lesson)
            for lesson in _most_relevant(session, project_id, agent_id, query, limit)
        ]
        for lesson in found:
            session.execute(_RECORD_USE, {**_use_of(task, lesson), "stance": Stance.RECALLED})
        return _RecallStep(found)

    return Recalled(task, task.step(f"recall {agent_id}", choose, _RecallStep).lessons)


def _most_relevant(
    session: Session, project_id: UUID, agent_id: UUID, query: str, limit: int
) -> list[Lesson]:
    """Return lessons by relevance. The agent's own come first, and need no matching word.

    Its newest from production and its newest of all are always included, since a query seldom has
    their words.
    """
    active = select(Lesson).where(Lesson.project_id == project_id, Lesson.retired_at.is_(None))
    is_own, words = Lesson.agent_id.is_not_distinct_from(agent_id), any_word(query)
    newest = Lesson.updated_at.desc(), Lesson.position.desc()
    own = active.where(Lesson.agent_id == agent_id).order_by(*newest)
    choices = (
        own.where(Lesson.kind.in_(_FROM_PRODUCTION)).limit((limit + 1) // 2),
        own.limit(1),
        active.where(or_(is_own, Lesson.words.bool_op("@@")(words)))
        .order_by(is_own.desc(), func.ts_rank(Lesson.words, words).desc(), *newest)
        .limit(limit),
    )
    return list(dict.fromkeys(each for part in choices for each in session.scalars(part)))[:limit]


def _use_of(task: TaskRun, lesson: RecalledLesson) -> Json:
    return {
        "task_id": task.id,
        "label": lesson.label,
        "lesson_id": UUID(lesson.id),
        "version": lesson.version,
        "title": lesson.title,
    }
