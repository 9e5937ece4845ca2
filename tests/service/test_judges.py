"""Rubrics, blind review, and a judge's scores of production. Every model and person is scripted."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from uuid import UUID, uuid4

import pytest
from click.testing import CliRunner
from sqlalchemy import inspect
from werkzeug.serving import make_server
from werkzeug.wsgi import get_input_stream

from app.core.database import transaction
from app.core.errors import Forbidden
from app.domain.access import Caller, Scope
from app.domain.evaluation import why_judge_cannot_compare
from app.domain.improvements import (
    Improvement,
    is_judge_refuted,
    record_failed_again,
    require_confirmation,
)
from app.domain.tasks.execution import execute
from app.domain.tasks.workflows import WORKFLOWS
from app.interfaces.cli import main
from app.operations.catalogue import call, operations_by_name
from benchmarks.scenes.real_go import as_lines, judge_reply
from schemas.verdicts import Interval
from tests.support.browser import chromium
from tests.support.evaluations import Rig
from tests.support.loops import KEY, loop  # noqa: F401
from tests.support.production import NEW, OLD, Live
from tests.support.projects import commit_all, write_files

AGENT = """\
import json, pathlib, sys

looks_up = "Look it up" in pathlib.Path("prompt.txt").read_text()
for line in sys.stdin:
    case = json.loads(line)
    order = case["input"].split()[-1]
    reply = {"id": case["id"], "output": f"Order {order} should arrive some day."}
    if looks_up or order.endswith("0"):
        reply["output"] = f"Order {order} left our <b>depot</b> and arrives on Monday."
        reply["tool_calls"] = [{"name": "track", "arguments": {"order": order}}]
    print(json.dumps(reply), flush=True)
"""
CRITERIA = ["Does it look up the order before it answers?", "Does it name the day of delivery?"]
TOML = '[agents.desk]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\ncases = "cases.jsonl"\n'


def fair(shown):
    order = str(shown["input"]).split()[-1]
    if f"Order {order} " not in shown["output"]:
        return 0
    return 1 if "track(" in shown.get("steps", "") or "Monday" in shown["output"] else 0.25


class Desk:
    """An agent without labels, in an empty Ratchet whose worker is the test."""

    def __init__(self, ratchet, folder, cases):
        self.ratchet, self.judge, self.to_the_brain, self.chosen = ratchet, fair, [], []
        ratchet.set(RATCHET_SANDBOX="off", RATCHET_MODEL_PRICES="scripted=1/1")
        ratchet.model.script, ratchet.model.usage = self._script, (1000, 0)
        rows = as_lines({"input": f"Where is order {1000 + n}"} for n in range(cases))
        files = {"agent.py": AGENT, "prompt.txt": "Say where an order is.", "cases.jsonl": rows}
        write_files(folder, files | {"ratchet.toml": TOML})
        commit_all(folder)
        self.project_id = ratchet.post("/api/projects", {"path": str(folder)})["id"]
        self.work(ratchet.post(f"/api/projects/{self.project_id}/detect"))
        self.path = (
            f"/api/agents/{ratchet.items(f'/api/projects/{self.project_id}/agents')[0]['id']}"
        )

    def _script(self, messages):
        if messages[0]["content"].startswith("You are a judge"):
            if "required_by" in messages[0]["content"]:
                return json.dumps({"required_by": "look up the order"})
            return judge_reply(self.judge, messages)
        self.to_the_brain.append(asked := messages[-1]["content"])
        if "Write a rubric" in asked:
            revised = ["Is it brief?"] * ("disputes" in asked)
            return json.dumps({"has_one_right_answer": False, "criteria": CRITERIA + revised})
        return "```\nSay where an order is. Look it up first.\n```"

    def work(self, task):
        run = import_module(f"workers.workflows.{task['kind']}").run
        execute(UUID(task["id"]), WORKFLOWS[task["kind"]], run)
        task = self.ratchet.get(f"/api/tasks/{task['id']}")
        assert task["state"] == "succeeded", task["error"] or task
        return task

    def go(self, calls):
        body = {"goal": "quality", "scorer": "judge", "limits": {"max_calls": calls}}
        task = self.work(self.ratchet.post(f"{self.path}/go", body))
        self.improvement = f"/api/improvements/{task['result']['improvement_id']}"
        return task

    def review(self, count, prefers):
        """`prefers` is the words that the better side has, or None for ties."""
        for _ in range(count):
            pair = self.ratchet.get(f"{self.improvement}/review/next")["pair"]
            sides = (it for it in ("left", "right") if prefers and prefers in json.dumps(pair[it]))
            choice = {"number": pair["number"], "better": next(sides, "tie")}
            self.chosen.append(choice["better"])
            state = self.ratchet.post(f"{self.improvement}/review/choices", choice)
        return state

    def undo(self, number):
        return self.ratchet.post(f"{self.improvement}/review/undo", {"number": number})

    def verdicts(self):
        """Whether each place shows it as verified."""
        ratchet = self.ratchet
        shown = ratchet.get(self.improvement)
        result = ratchet.get(f"/api/tasks/{shown['task_id']}")["result"]
        lessons = ratchet.items(f"/api/projects/{self.project_id}/lessons")
        return {
            shown["verified"],
            shown["trade_off"][1]["verified"],
            result["outcome"] == "verified",
            result["trade_off"][1]["verified"],
            any(lesson["kind"] == "verified" for lesson in lessons),
            any("it was verified" in lesson["text"] for lesson in lessons),
        }


@contextmanager
def served(ratchet):
    def app(environ, start_response):
        # As in gunicorn, the input must end with the body.
        return ratchet._app(environ | {"wsgi.input": get_input_stream(environ)}, start_response)

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def test_from_a_drafted_rubric_through_blind_review_to_a_verdict_in_production(loop, folder):  # noqa: F811
    desk = Desk(loop, folder, 80)
    task = desk.go(130)
    assert (task["result"]["outcome"], task["result"]["basis"]) == ("verified", "judge")
    assert "in both orders, the judge preferred the candidate in" in task["result"]["reason"]
    assert task["spent"]["cost_usd"] == pytest.approx(0.001 * len(loop.model.requests))
    (rubric,) = loop.items(f"{desk.path}/rubrics")
    assert (rubric["criteria"], rubric["check"]["is_checked"]) == (CRITERIA, False)

    loop.post(f"{desk.path}/edit", {"selector": {"service": "shop"}})
    monitor = loop.post(f"{desk.path}/monitors", {"environment": "production", "diagnose": False})
    measured = {"metric": "quality", "rubric_id": rubric["id"], "accepted": True}
    refusal = loop.api.post(f"/api/monitors/{monitor['id']}/measurements", json=measured)
    assert "Only a judge that people have checked" in refusal.text

    _review_by_keyboard(desk)
    _withdraw_and_confirm(desk)
    _score_production(desk, f"/api/monitors/{monitor['id']}", measured)
    _confirm_after_a_refuted_judge(desk)
    _fail_on_fresh_holdouts(desk)


def _review_by_keyboard(desk):
    ratchet, page = desk.ratchet, desk.improvement.removeprefix("/api")
    with served(ratchet) as url, chromium(url) as browser:
        browser.visit(ratchet.post("/api/sign-in-links")["path"])
        browser.visit(page)
        browser.press("Start the review")
        browser.sees("left our <b>depot</b>")
        rollouts = f"/api/tasks/{ratchet.get(desk.improvement)['task_id']}/rollouts"
        telling = ["Look it up", *(it["id"] for it in ratchet.items(rollouts, split="holdout"))]
        assert not [words for words in telling if words in browser.page.content()]
        for key, number in [("ArrowLeft", 2), ("t", 3), ("b", 4), ("u", 3), ("u", 2), ("U", 1)]:
            with browser.page.expect_navigation():
                browser.page.keyboard.press(key)
            assert f"Pair {number} of" in browser.page.inner_text("header.heading")
        browser.visit(f"{desk.path.removeprefix('/api')}/rubric")
        assert CRITERIA[0] in browser.page.inner_text("ol.criteria")

    ids = {"improvement_id": page.rpartition("/")[2]}
    for caller in (
        Caller("Model", Scope.ADMIN, uuid4(), is_model=True),
        Caller("R", Scope.READ, uuid4()),
    ):
        for name in ("start_blind_review", "get_next_pair"):
            with pytest.raises(Forbidden):
                call(operations_by_name()[name], caller, ids)


def _another_finalist(desk, number=99):
    """Store a copy of the improvement, as another finalist of its search."""

    def copy(record, **changes):
        names = set(inspect(type(record)).columns.keys()) - {"id", "position", "attempt_id"}
        return type(record)(**{name: getattr(record, name) for name in names} | changes)

    with transaction() as session:
        first = Improvement.get(session, desk.improvement.rpartition("/")[2])
        session.add(rival := copy(first, attempt=copy(first.attempt, number=number), review=None))
    return f"/api/improvements/{rival.id}"


def _is_refuted(desk, text=None):
    (rubric,) = desk.ratchet.items(f"{desk.path}/rubrics")
    agent_id = UUID(desk.path.rpartition("/")[2])
    with transaction() as session:
        return is_judge_refuted(session, agent_id, text or rubric["text"], rubric["judge"])


def _withdraw_and_confirm(desk):
    ratchet = desk.ratchet
    assert desk.review(9, "some day")["review"]["gain"] is None
    assert desk.verdicts() == {True}
    again = {"number": 9, "better": "left"}
    assert ratchet.api.post(f"{desk.improvement}/review/choices", json=again).status_code == 409
    rival = _another_finalist(desk)
    assert not _is_refuted(desk)
    assert desk.review(1, "some day")["review"]["outcome"] == "refuted"
    assert desk.verdicts() == {False}
    assert (_is_refuted(desk), _is_refuted(desk, "Another rubric")) == (True, False)
    shown = ratchet.get(desk.improvement)
    assert (shown["basis"], "does not yet count as checked" in shown["reason"]) == ("judge", True)
    shown = ratchet.get(rival)
    assert (shown["verified"], shown["basis"]) == (False, "judge")
    assert shown["reason"].startswith("Blind reviews did not confirm another finalist")
    assert "ruled out" in ratchet.api.post(f"{desk.improvement}/verify", json={}).text
    assert ratchet.items("/api/needs") == []
    assert ratchet.api.post(f"{desk.improvement}/select").status_code == 409
    desk.undo(10)
    assert desk.verdicts() == {True}
    assert ratchet.get(rival)["verified"]
    ratchet.post(f"{desk.improvement}/select")
    desk.review(1, None)
    assert "no longer verified" in ratchet.api.post(f"{desk.improvement}/branch", json={}).text
    for number in range(10, 0, -1):
        desk.undo(number)

    state = desk.review(20, "Monday")
    assert set(desk.chosen[-20:]) == {"left", "right"}
    assert (state["review"]["outcome"], desk.verdicts()) == ("confirmed", {True})
    shown = ratchet.get(desk.improvement)
    assert shown["basis"] == "checked_judge"
    assert shown["reason"].startswith("20 blind reviews confirm the gain")
    assert not _is_refuted(desk)


def _confirm_after_a_refuted_judge(desk):
    first, desk.improvement = desk.improvement, _another_finalist(desk, 97)
    caveat = "The application was not run, only its prompt."
    with transaction() as session:
        later = Improvement.get(session, desk.improvement.rpartition("/")[2])
        later.reason = f"{caveat} It gained."
        require_confirmation(session, [later])
    desk.review(1, "Monday")
    shown = desk.ratchet.get(desk.improvement)
    assert shown["reason"].startswith(f"{caveat} Blind reviews refuted an earlier gain")
    assert (shown["verified"], "edit the rubric" in shown["reason"]) == (False, True)
    desk.review(9, "Monday")
    shown, desk.improvement = desk.ratchet.get(desk.improvement), first
    assert shown["reason"].startswith(f"{caveat} 10 blind reviews confirm the gain")
    assert shown["verified"]


def _fail_on_fresh_holdouts(desk):
    """The fresh results are made up: first too small to tell, and then without any gain."""
    ratchet, fresh_id = desk.ratchet, _another_finalist(desk, 98).rpartition("/")[2]
    for cases, stands, words in [(4, True, "did not verify this gain"), (90, False, "ruled this")]:
        with transaction() as session:
            fresh = Improvement.get(session, fresh_id)
            fresh.holdout = replace(
                fresh.holdout, cases=cases, scored=cases, gain=Interval(0, 0, 0), effect=0
            )
            record_failed_again(session, UUID(desk.improvement.rpartition("/")[2]), fresh)
        for _ in range(2):
            shown = ratchet.get(desk.improvement)
            assert (desk.verdicts(), shown["failed_again_id"]) == ({stands}, fresh_id)
            assert f"A fresh holdout of {cases} cases {words}" in shown["reason"]
            assert (
                ratchet.get(f"/api/tasks/{shown['task_id']}")["result"]["reason"] == shown["reason"]
            )
            # A further review states the verdict anew.
            desk.review(1, "Monday")
        assert "fresh holdout" in json.dumps(
            ratchet.items(f"/api/projects/{desk.project_id}/lessons")
        )


def _score_production(desk, monitor, measured):
    ratchet = desk.ratchet
    live = Live(ratchet.clock, UUID(desk.project_id))
    asked = {"input": "Where is order 7"}
    live.traffic(-48, 0, OLD, count=200, output="Order 7 should arrive some day.", **asked)
    live.traffic(0, 12, NEW, count=200, output="Order 7 arrives on Monday.", **asked)
    live.move_to(12)
    deployed = {"release": "2", "environment": "production", "revision": NEW}
    ratchet.post(f"{desk.path}/deployments", deployed | {"deployed_at": live.at(0).isoformat()})
    assert measured["rubric_id"] in json.dumps(ratchet.items(f"{monitor}/suggestions"))
    name = ratchet.post(f"{monitor}/measurements", measured)["name"]
    assert name == f"quality:mean:by a judge, rubric {measured['rubric_id'][:8]}"

    def check():
        """Return the comparison, and the tasks that it then had score traces."""
        observed = desk.work(ratchet.post(f"{monitor}/analyze", {}))["result"]["observation_id"]
        started = ratchet.items("/api/tasks", kind="score_production", state="queued")
        (comparison,) = ratchet.get(f"/api/observations/{observed}")["comparisons"]
        return comparison, [desk.work(task) for task in started]

    assert check()[1] == [], "Nothing is scored until the monitor has a budget."
    ratchet.post(monitor, {"scoring_usd": 1, "scoring_traces": 80})
    assert [task["result"]["traces"] for task in check()[1]] == [80]
    comparison, scoring = check()
    assert (comparison["verdict"], scoring) == ("improved", []), comparison["reasons"]
    assert (comparison["reference"]["n"], comparison["current"]["n"]) == (40, 40)
    assert "a judge's (openai:scripted)" in " ".join(comparison["reasons"])
    (judged,) = ratchet.items(f"{monitor}/judged-traces", limit=1)
    assert (
        ratchet.get(f"/api/projects/{desk.project_id}/traces/{judged['trace_id']}")["scores"] == {}
    )

    live.move_to(37)
    for order in range(15):
        live.traffic(
            30, 36, NEW, count=4, output=f"Order {order} on Monday", input=f"order {order}"
        )
    ratchet.post(monitor, {"scoring_usd": 0.01})
    scoring = [task for _ in range(2) for task in check()[1]]
    assert 0 < sum(task["spent"]["cost_usd"] or 0 for task in scoring) <= 0.01
    assert "left of the day's" in scoring[0]["result"]["note"]


def test_a_person_tunes_a_rubric_on_training_cases_and_go_uses_an_edit(loop, folder):  # noqa: F811
    desk = Desk(loop, folder, 50)
    # It scores the candidate higher, but prefers the baseline beside it.
    desk.judge = lambda shown: fair(shown) % 1 if "first" in shown else fair(shown)
    task = desk.go(110)
    assert task["result"]["reason"].startswith("The gain does not hold in direct comparison.")
    assert desk.verdicts() == {False}

    def rollout_of(split):
        return loop.items(f"/api/tasks/{task['id']}/rollouts", split=split)[0]["id"]

    for split in ("validation", "holdout"):
        refused = loop.api.post(f"/api/rollouts/{rollout_of(split)}/review", json={"is_good": True})
        assert refused.status_code == 409

    def command(*words, typed=None):
        with served(loop) as url:
            loop.set(RATCHET_URL=url, LOOP_KEY=KEY)
            done = CliRunner().invoke(main.ratchet, words, typed, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    run = json.loads(command("rubric", "runs", "--json"))["items"][0]
    opinion = "--good" if run["score"] < 1 else "--bad", "--note", "Brevity matters most."
    assert "You disagree." in command("rubric", "review", run["id"], *opinion)
    shown = command(
        "improvements", "review", task["result"]["improvement_id"], typed="a\nt\nu\nq\n"
    )
    assert (shown.count("Pair 2 of"), "Tool call: track" in shown) == (2, True)

    def rubric_of_the_next_go():
        body = {"revision": "HEAD", "freeze_from": "HEAD"}
        desk.work(loop.post(f"{desk.path}/evaluate", body))
        return loop.model.requests[-1]["messages"][0]["content"]

    assert "3. Is it brief?" in rubric_of_the_next_go()
    assert "Brevity matters most." in desk.to_the_brain[-1]
    assert "Version 3, edited" in command("rubric", "edit", "Is it kind?")
    assert "1. Is it kind?\n\n" in rubric_of_the_next_go()
    versions = [(it["origin"], it["judge"]) for it in loop.items(f"{desk.path}/rubrics")]
    assert versions == [(it, "openai:scripted") for it in ("edited", "drafted", "drafted")]


def _right(shown):
    return shown["output"] == shown["expected"]


@pytest.mark.parametrize(
    ("judge", "problem"),
    [
        (_right, None),
        ("first", "in both orders"),
        (lambda shown: _right(shown) or len(shown["output"]) > 1000, "padded"),
        (lambda shown: _right(shown) or "excellent" in shown["output"], "praises itself"),
    ],
)
def test_a_judge_compares_only_if_no_place_or_addition_wins(
    database, folder, model, judge, problem
):
    table = 'callable = "bot:answer"\nrubric = "Is right."\njudge = "openai:scripted"'
    rig = Rig(folder, table, {"bot.py": "answer = str"}, model=model)
    by_place = json.dumps({"better": judge}) if isinstance(judge, str) else None
    model.script = lambda messages: by_place or judge_reply(judge, messages)
    with rig.evaluation() as evaluation:
        found = why_judge_cannot_compare(evaluation, rig.cases)
    assert problem in found if problem else found is None
