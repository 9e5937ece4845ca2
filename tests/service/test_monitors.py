"""When monitors check, what they collect, and what stops them."""

from datetime import datetime, timedelta
from uuid import UUID

import pytest
from sqlalchemy import delete, func, update

from app.core.database import transaction
from app.core.errors import Conflict, InvalidInput
from app.domain.production.checks import schedule_checks
from app.domain.tasks import lifecycle
from app.domain.tasks.lifecycle import interrupt
from app.domain.tasks.models import Task
from app.domain.tasks.run import claim
from app.domain.traces.budget import lock_evidence
from app.domain.traces.gaps import downtimes, note_running
from app.domain.traces.models import Uptime
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import Run
from tests.support.in_process import assert_refused_and_kept, begun_by_another_version
from tests.support.production import NEW, OLD, Live, call, live_fixture, work  # noqa: F401

BRAIN = {"model": "openai:scripted", "url": "http://127.0.0.1:9/v1"}


def connect(live, provider, **monitor):
    fake = provider("langsmith")
    fake.most_rows = 100
    live.edit_agent(selector={"name": "support"})
    live.connection_id = call("add_connection", fake.as_connection, project_id=live.project_id)[
        "id"
    ]
    live.watch(connection_id=live.connection_id, **monitor)
    return fake


def produce(live, fake, since, until, count, revision=NEW, **fields):
    metadata = {"environment": "production", "revision": revision}
    for n in range(count):
        start = live.at(since + (until - since) * (n + 0.5) / count)
        fake.runs.append(Run(start, calls=0, score=None, metadata=metadata, **fields))


def acquisitions(live):
    return call("list_acquisitions", connection_id=live.connection_id)["items"][::-1]


def hours_until_next(live):
    following = datetime.fromisoformat(live.on("get_monitor")["next_check_at"])
    return (following - live.clock.now()) / timedelta(hours=1)


def kill_its_check(live):
    schedule_checks()
    (task_id,) = live.waiting()
    claim(task_id)
    with transaction() as session:
        task = Task.get(session, task_id, lock=True)
        interrupt(session, task, "Its worker stopped.", resume=task.auto_resume)
    return task_id


def test_a_monitor_needs_a_confirmed_selector_and_stops_without_one(live):
    live.edit_agent(selector_confirmed=False)
    with pytest.raises(InvalidInput, match="no confirmed selector"):
        live.watch()

    live.edit_agent(selector_confirmed=True)
    live.watch()
    live.edit_agent(selector=None)
    assert [len(live.tick(hours)) for hours in (0.1, 2)] == [1, 0]
    assert (live.on("get_monitor")["attention"], live.alert_kinds()) == ("selector", ["attention"])


def test_checks_are_hourly_until_a_pause_and_stale_coverage_shows(live):
    added = live.watch()
    assert (added["max_traces"], added["catch_up_days"], added["auto_resume"]) == (100, 7, False)
    assert [len(live.tick(hours)) for hours in (0.1, 1, 1.2, 30, 30.5)] == [1, 0, 1, 1, 0]
    assert not live.on("get_monitor")["stale"]

    live.move_to(32)
    schedule_checks()
    live.on("pause_monitor")
    assert live.tick(40) == []
    paused = live.on("get_monitor")
    assert (paused["state"], paused["stale"], paused["next_check_at"]) == ("paused", True, None)

    live.check()
    assert (live.on("get_monitor")["stale"], live.tick(50)) == (False, [])
    live.on("enable_monitor")
    assert [task["kind"] for task in live.tick()] == ["observe"]


def test_pushed_traces_are_not_capped(live):
    live.traffic(-2, 0, count=150)
    live.watch()

    observation = live.check()
    assert (observation["summary"]["traces"], observation["coverage"]["complete"]) == (150, True)


@pytest.mark.parametrize("action", [lifecycle.resume_task, lifecycle.discard_task])
def test_an_interrupted_check_blocks_the_next_and_alerts_once(live, action):
    live.watch()
    task_id = kill_its_check(live)

    assert [live.tick(hours) for hours in (2, 4)] == [[], []]
    assert live.alert_kinds() == ["interrupted"]
    assert live.on("get_monitor")["blocking_task_id"] == str(task_id)
    with pytest.raises(Conflict, match="interrupted"):
        live.on("analyze_now")

    with transaction() as session:
        action(session, task_id, "tester")
    assert [task["state"] for task in live.tick()] == ["succeeded"]
    assert (live.on("get_monitor")["state"], len(live.alerts())) == ("active", 1)


def test_auto_resume_lifts_that(live):
    live.watch(auto_resume=True)
    task_id = kill_its_check(live)

    assert [(task["id"], task["state"]) for task in live.tick()] == [(str(task_id), "succeeded")]
    assert live.alerts() == []


def test_a_check_that_another_version_began_fails_and_blocks_no_other(live):
    live.watch(auto_resume=True)
    begun_by_another_version(kill_its_check(live))

    (refused,) = live.tick()

    assert_refused_and_kept(refused)
    assert live.on("get_monitor")["blocking_task_id"] is None
    # The first tick backs off, as after any failure.
    assert [task["state"] for task in live.tick() + live.tick(24)] == ["succeeded"]


def test_one_check_that_pulls_and_one_that_does_not_are_handed_out_at_a_time(live, provider):
    stored, pulling = ([Live(live.clock) for _ in range(3)] for _ in range(2))
    for one, other in zip(stored, pulling, strict=True):
        one.watch()
        connect(other, provider)

    def handed_out():
        schedule_checks()
        return [[len(each.waiting()) for each in lane] for lane in (stored, pulling)]

    assert handed_out() == [[1, 0, 0], [1, 0, 0]]
    pulling[2].on("analyze_now")
    work(stored[0].waiting()[0])
    assert handed_out() == [[0, 1, 0], [1, 0, 0]]
    work(pulling[0].waiting()[0])
    assert handed_out() == [[0, 1, 0], [0, 0, 1]]


def test_a_capped_reference_is_partial_until_later_checks_complete_it(live, provider):
    fake = connect(live, provider, max_traces=30)
    produce(live, fake, -72, -48, 20, OLD, error="Timeout")
    produce(live, fake, -72, -48, 20, OLD, name="another agent")
    produce(live, fake, -48, -47, 20)
    live.tick()
    live.deploy(-48)
    live.measure(metric="failure_rate", threshold=0.02, current_hours=168)

    (task,) = live.tick()
    capped = call("get_observation", observation_id=task["result"]["observation_id"])
    assert "pull is partial" in " ".join(capped["comparisons"][0]["reasons"])
    assert capped["comparisons"][0]["verdict"] == "insufficient_evidence"
    live.check(max_traces=5)
    assert live.compared(max_traces=500)["verdict"] == "improved"

    capped_ones = [each for each in acquisitions(live) if each["traces"]]
    assert [each["traces"] for each in capped_ones] == [30, 5, 25]
    assert capped_ones[2]["continues_id"] == capped_ones[1]["id"]
    assert (live.on("get_monitor")["max_traces"], live.alert_kinds()) == (30, ["improved"])


def test_a_pulled_window_stays_open_until_it_is_collected(live, provider):
    fake = connect(live, provider, max_traces=25)
    produce(live, fake, -24, 0, 20, OLD, error="Timeout")
    live.deploy(0)
    live.measure(metric="failure_rate", threshold=0.02)
    live.tick()
    produce(live, fake, 1, 23, 30)

    live.tick(26)
    assert live.closed_windows() == []
    live.tick(28)
    assert [(it["verdict"], it["current"]["n"]) for it in live.closed_windows()] == [
        ("improved", 30)
    ]


def test_catch_up_reaches_back_seven_days_and_the_rest_is_a_gap(live, provider):
    fake = connect(live, provider)
    measurement = live.measure()
    live.tick()
    produce(live, fake, 24, 48, 2)
    produce(live, fake, 100, 200, 3)

    live.tick(240)

    pulled = acquisitions(live)[-1]
    since, until = (datetime.fromisoformat(pulled[end]) for end in ("since", "until"))
    assert (until - since, pulled["traces"]) == (timedelta(days=7), 3)
    (gap,) = call("get_measurement_chart", measurement_id=measurement["id"])["gaps"]
    assert (gap["cause"], datetime.fromisoformat(gap["until"])) == ("not_collected", since)


def test_a_growing_backlog_raises_one_alert_that_names_a_limit_that_works(live, provider):
    fake = connect(live, provider, max_traces=3)
    live.tick()
    for hour in range(3):
        produce(live, fake, hour, hour + 1, 6, name="another agent")
        live.tick((hour + 1) * 1.01)

    (alert,) = live.alerts()
    behind = live.on("get_monitor")
    assert (alert["kind"], behind["stale"]) == ("backlog", True)
    assert f"pull limit to {behind['needed_max_traces']}" in alert["text"]
    assert 8 <= behind["needed_max_traces"] <= 22

    live.on("change_monitor", max_traces=behind["needed_max_traces"])
    for hour in range(3, 7):
        produce(live, fake, hour, hour + 1, 6, name="another agent")
        live.tick((hour + 1) * 1.01)
    assert live.on("get_monitor")["coverage"]["complete"]
    assert len(live.alerts()) == 1


def test_failures_back_off_with_jitter_and_honour_retry_after(live, provider):
    fake = connect(live, provider)
    fake.before = lambda _: ("no", 400)
    pauses = []
    for hours in (0.1, 1, 2):
        live.tick(hours)
        pauses.append(hours_until_next(live) * 60)
    assert live.on("get_monitor")["state"] == "backing_off"
    assert all(4.5 * 2**n < pause <= 6.25 * 2**n for n, pause in enumerate(pauses))
    assert pauses[2] != pytest.approx(4 * pauses[0], abs=1e-4)

    fake.before = lambda _: ("slow down", 429, {"Retry-After": "36000"})
    live.tick(3)
    assert 9.9 < hours_until_next(live) < 10.2
    fake.before = lambda _: None
    assert (live.tick(12), len(live.tick(14))) == ([], 1)
    assert (live.on("get_monitor")["state"], live.alerts()) == ("active", [])


def test_refused_credentials_and_a_full_budget_stop_it_and_ask_for_attention(live, provider):
    fake = connect(live, provider)
    fake.before = lambda _: ("who?", 401)
    assert [len(live.tick(hours)) for hours in (0.1, 9)] == [1, 0]
    assert live.on("get_monitor")["attention"] == "credentials"

    fake.before = lambda _: None
    call("change_connection", {"credentials": fake.credentials}, connection_id=live.connection_id)
    live.tick()
    assert live.on("get_monitor")["state"] == "active"

    with transaction() as session:
        lock_evidence(session, live.project_id).budget_bytes = 0
    assert [len(live.tick(hours)) for hours in (11, 20)] == [1, 0]
    assert live.on("get_monitor")["attention"] == "evidence_budget"
    assert live.alert_kinds() == ["attention", "attention"]
    with pytest.raises(Conflict, match="pulls through"):
        call("remove_connection", connection_id=live.connection_id)


def test_diagnosis_runs_at_most_daily_on_new_evidence_within_five_minutes(live):
    def diagnosis(hours):
        live.tick(hours)
        if task_id := live.on("get_monitor")["diagnosis_task_id"]:
            with transaction() as session:
                task = Task.get(session, UUID(task_id))
                if not task.finished_at:
                    return lifecycle.cancel_task(session, task.id, "tester")
        return None

    live.watch(brain=BRAIN)
    assert diagnosis(0.1) is None
    live.traffic(0, 1)
    first = diagnosis(2)
    assert (first.kind, first.max_seconds, first.queue) == ("assess", 300, "searches")

    live.traffic(2, 3)
    assert diagnosis(25) is None
    assert datetime.fromisoformat(diagnosis(27).input["since"]) > live.at(2)
    assert diagnosis(60) is None


def test_a_restart_and_a_sleeping_machine_are_downtime_but_the_time_before_is_not(live):
    with transaction() as session:
        session.execute(delete(Uptime))
        for hours, has_just_started in ((0, True), (1, False), (3, True), (4, False)):
            live.move_to(hours)
            note_running(session, has_just_started)
        session.execute(update(Uptime).values(seen_at=func.now() - timedelta(minutes=2)))
        live.move_to(9)
        note_running(session, has_just_started=False)

        found = downtimes(session, live.at(-24))
        session.rollback()
    hours = [[round((end - live.start) / timedelta(hours=1)) for end in gap] for gap in found]
    assert hours == [[1, 3], [4, 9]]
