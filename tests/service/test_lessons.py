"""Improvement memory, on real Postgres."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import UUID

import pytest
from sqlalchemy import select, text

from app.core import clock
from app.core.database import transaction
from app.core.keys import loop_key
from app.domain.agents.models import Agent
from app.domain.memory.lessons import recall_lessons
from app.domain.memory.models import LessonEvidence, LessonKind, PendingLesson
from app.domain.memory.writes import retry_pending_lessons, write_lesson
from app.operations import lessons
from tests.support.clocks import MovedClock
from tests.support.in_process import held_task, new_agent, perform, resumed, scripted_brain

pytestmark = pytest.mark.usefixtures("database")


def write_in(session, agent, key, words, kind=LessonKind.FAILED, **more):
    write_lesson(
        session,
        key=key,
        project_id=agent.project_id,
        agent_id=agent.id,
        kind=kind,
        title=key,
        text=words,
        uncertainty="Few cases.",
        evidence=[LessonEvidence("task", kind.value)],
        **more,
    )


def write(agent, key, words, *kind, **more):
    with transaction() as session:
        write_in(session, agent, key, words, *kind, **more)


def listed(agent, **query):
    return perform(lessons.list_lessons, query, project_id=agent.project_id)["items"]


def versions(lesson):
    return perform(lessons.list_lesson_versions, lesson_id=UUID(lesson["id"]))["items"]


def recalled(agent, query="", task=None, **options):
    return recall_lessons(task or held_task(), agent.project_id, agent.id, query, **options)


def titles(agent, query="", **options):
    return [lesson.title for lesson in recalled(agent, query, **options).lessons]


@contextmanager
def refusing_rows(table):
    with transaction() as session:
        session.execute(text(f"ALTER TABLE {table} ADD CONSTRAINT no CHECK (false) NOT VALID"))
    try:
        yield
    finally:
        with transaction() as session:
            session.execute(text(f"ALTER TABLE {table} DROP CONSTRAINT no"))


def test_production_adds_a_version_that_the_next_task_recalls_and_a_resumed_one_does_not():
    agent, task = new_agent(), held_task()
    write(agent, "examples", "Twelve examples helped.", LessonKind.VERIFIED)
    before = recalled(agent, task=task).lessons
    for words in ("Failures fell.", "Failures rose.", "Failures rose."):
        kind = LessonKind.IMPROVED if "fell" in words else LessonKind.REGRESSED
        write(agent, "examples", words, kind, keep_first=True)
    for number in range(10):
        write(agent, f"later {number}", "Latency latency latency.")

    newest = recalled(agent, "latency").lessons[0]

    assert (newest.version, newest.kind) == (3, "regressed")
    assert newest.text == "Twelve examples helped.\n\nFailures rose."
    assert recalled(agent, task=resumed(task)).lessons == before
    [lesson] = listed(agent, kind="regressed")
    assert [each["id"] for each in lesson["evidence"]] == ["verified", "regressed"]
    assert [each["kind"] for each in versions(lesson)] == ["regressed", "improved", "verified"]


def test_recall_takes_the_agents_own_first_and_nothing_of_another_project():
    agent = new_agent()
    sibling = new_agent("billing", agent.project_id)
    write(new_agent(), "foreign", "Refunds need an example.")
    write(agent, "fitting", "Refunding went wrong.")
    write(agent, "older", "Shorter was worse.")
    write(agent, "newest", "Longer was worse.")
    write(sibling, "shared", "Refunds need an example about refunds.")
    write(sibling, "unrelated", "Dates were misread.")

    query = "the refund & !( 'x' | :* \\ \0"
    assert titles(agent, query) == ["newest", "fitting", "older", "shared"]
    assert titles(agent, query, limit=2) == ["newest", "fitting"]
    assert titles(agent, "") == ["newest", "older", "fitting"]
    assert [each["title"] for each in listed(agent, q="refund examples")] == ["shared"]
    assert listed(agent, q="%") == []
    assert len(listed(agent, agent_id=str(sibling.id))) == 2


def test_a_retired_lesson_is_kept_and_not_recalled():
    agent = new_agent()
    write(agent, "old", "That model is slow.")
    lesson_id = UUID(listed(agent)[0]["id"])

    perform(lessons.retire_lesson, {"reason": "It was replaced"}, lesson_id=lesson_id)

    assert titles(agent) == listed(agent) == []
    [retired] = listed(agent, state="retired")
    assert (retired["retired_by"], retired["retired_reason"]) == ("Ada", "It was replaced")
    perform(lessons.restore_lesson, lesson_id=lesson_id)
    assert titles(agent) == ["old"]


def test_the_brain_uses_and_rejects_only_lessons_that_it_was_given(model):
    agent, stranger, task = new_agent(), new_agent(), held_task()
    for owner, key in ((agent, "short"), (agent, "polite"), (stranger, "foreign")):
        write(owner, key, f"Being {key} lost.")
    polite, short, foreign = (each["label"] for each in listed(agent) + listed(stranger))
    remarks = f"{short} used: it fits\n{polite} rejected: outdated\n{foreign} used: I guessed"
    model.replies(f"Be thorough.\n<lesson-notes>\n{remarks}\n</lesson-notes>")

    for run in (lambda: task, lambda: resumed(task)):
        held = run()
        reply = recalled(agent, task=held).ask(scripted_brain(held, model), "Rewrite it.")
        assert reply.answer == "Be thorough."

    [request] = model.requests
    assert "Being short lost." in request["messages"][0]["content"]
    uses = perform(lessons.list_task_lessons, task_id=task.id)["items"]
    assert [(use["stance"], use["title"]) for use in uses] == [
        ("recalled", "polite"),
        ("recalled", "short"),
        ("used", "short"),
        ("rejected", "polite"),
        ("refused", None),
    ]
    assert uses[3]["reason"] == "outdated"
    assert perform(lessons.list_lesson_uses, lesson_id=listed(stranger)[0]["id"])["items"] == []


def test_a_failed_write_keeps_the_callers_work_and_is_retried_in_order(monkeypatch, tmp_path):
    moved = MovedClock(tmp_path)
    monkeypatch.setenv(clock.OFFSET_FILE, moved.variables[clock.OFFSET_FILE])
    agent = new_agent()
    with refusing_rows("lesson_versions"):
        with transaction() as session:
            Agent.get(session, agent.id).model = "kept"
            write_in(session, agent, "examples", "First.")
        moved.advance(seconds=5)
        retry_pending_lessons()
    write(agent, "examples", "Second.")
    assert listed(agent) == []

    moved.advance(minutes=1)
    retry_pending_lessons()

    assert [each["text"] for each in versions(listed(agent)[0])] == ["Second.", "First."]
    with transaction() as session:
        assert Agent.get(session, agent.id).model == "kept"
        assert session.scalars(select(PendingLesson)).all() == []


def test_not_even_a_failure_to_queue_a_write_costs_the_caller_its_work():
    agent = new_agent()
    with refusing_rows("pending_lessons"), transaction() as session:
        Agent.get(session, agent.id).model = "kept"
        write_in(session, agent, "examples", "First.")
    with transaction() as session:
        assert Agent.get(session, agent.id).model == "kept"


def test_writes_at_once_each_get_a_version():
    agent = new_agent()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: write(agent, "one", f"Text {number}"), range(4)))
    assert [each["version"] for each in versions(listed(agent)[0])] == [4, 3, 2, 1]


def test_a_lesson_holds_no_secret():
    agent = new_agent()
    write(agent, "keys", f"It sent {loop_key()} and sk-{'a1' * 12}\0." + " More." * 2000)
    [lesson] = listed(agent)
    assert lesson["text"].startswith("It sent [secret] and [secret]\ufffd.")
    assert len(lesson["text"]) <= 4000
