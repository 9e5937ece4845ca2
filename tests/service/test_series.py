"""Windows, references and material changes, and what they write."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from app.core.database import transaction
from app.domain.memory import lessons
from app.domain.memory.models import LessonKind
from app.domain.memory.writes import improvement_key, write_lesson
from app.domain.production import material_changes
from app.domain.traces.deletion import delete_before
from tests.support.fake_providers.pulling import new_task
from tests.support.production import NEW, OLD, THIRD, call, live_fixture, work  # noqa: F401


def bounds(side):
    return [datetime.fromisoformat(side[end]) for end in ("since", "until")]


def test_observations_are_descriptive_until_a_measurement_is_accepted(live):
    live.released(accepted=False)

    observation = live.check()
    assert observation["comparisons"] == []
    assert observation["summary"]["metrics"]["latency_ms"]["n"] == observation["summary"]["traces"]
    assert observation["summary"]["metrics"]["cost_usd"] == {"mean": None, "n": 0}

    call("accept_measurement", measurement_id=live.on("list_measurements")["items"][0]["id"])
    assert live.compared()["verdict"] == "improved"
    assert call("get_observation", observation_id=observation["id"]) == observation


def test_a_change_of_definition_selector_or_environment_starts_a_new_series(live):
    live.released()
    series = [live.compared()["series_id"]]
    assert live.measure()["version"] == 1
    assert live.compared()["series_id"] == series[0]

    assert live.measure(threshold=30)["version"] == 2
    series.append(live.compared()["series_id"])
    live.edit_agent(selector={"service": "shop", "name": "root"})
    series.append(live.compared()["series_id"])
    live.on("change_monitor", environment="staging")
    series.append(live.compared()["series_id"])

    listed = live.on("list_series")["items"][::-1]
    assert [each["id"] for each in listed] == series
    assert [each["closed_reason"] for each in listed] == [
        "Its definition changed.",
        "The agent's selector changed.",
        "The environment changed.",
        None,
    ]


def test_the_reference_ends_at_the_deployment_and_windows_follow_its_rollout(live):
    live.traffic(-24, -6, THIRD, 900)
    live.traffic(-5, 0, OLD, 100)
    live.traffic(0, 0.5, OLD, 100)
    live.traffic(0.5, 30, NEW, 100, count=200)
    live.deploy(0)
    live.watch()
    live.measure(settle_minutes=30)
    assert live.compared(2)["verdict"] == "not_comparable"

    live.deploy(-6, OLD)  # Recorded late, and out of order.
    first = live.compared(3)
    assert first["verdict"] == "no_material_change"
    assert bounds(first["reference"]) == [live.at(-5.5), live.at(0)]
    assert bounds(first["current"])[0] == live.at(0.5)

    second = live.compared(30)
    assert (second["window"], bounds(second["current"])[0]) == (2, live.at(24.5))
    assert bounds(second["reference"]) == bounds(first["reference"])
    assert live.alerts() == live.lessons() == []


def test_each_deployment_opens_a_series_and_closes_the_one_before(live):
    first = live.released()
    live.check()
    live.traffic(3, 4, OLD, 200)
    live.move_to(5)
    rollback = live.deploy(3, OLD)

    after = live.compared()
    assert (after["verdict"], after["deployment_id"]) == ("regressed", rollback["id"])
    assert bounds(after["reference"]) == [live.at(0), live.at(3)]
    newer, older = live.on("list_series")["items"]
    assert (newer["closed_at"], older["deployment_id"]) == (None, first["id"])
    assert bounds(older["latest"]["current"]) == [live.at(0), live.at(3)]

    call("withdraw_deployment", deployment_id=rollback["id"])
    assert live.compared(2.9)["deployment_id"] == first["id"]
    assert live.alert_kinds() == ["improved", "regressed"]


def test_without_a_deployment_the_first_complete_window_is_the_reference(live):
    live.watch()
    live.measure()
    live.traffic(1, 23, ms=200, count=3)
    live.traffic(25, 47, ms=200)
    live.traffic(49, 51, ms=100)
    assert "no baseline" in live.compared(30)["reasons"][0]

    found = live.compared(52)
    assert (found["verdict"], found["window"], found["reference"]["n"]) == ("improved", 1, 30)
    assert found["deployment_id"] is None
    assert "no improvement is credited" in live.lessons()[0]["text"]


def test_a_change_is_written_once_and_stays_until_a_lost_gain_reads_as_a_regression(live):
    live.released()
    assert [live.compared(hours)["material_change"] for hours in (2, 3)] == [True, False]

    live.traffic(24, 26, ms=100)
    steady = live.compared(27)
    assert steady["verdict"] == "no_material_change"
    assert bounds(steady["reference"]) == [live.at(0), live.at(24)]
    assert [each["verdict"] for each in live.on("get_monitor")["changes"]] == ["improved"]
    assert call("list_recommendations", project_id=live.project_id)["items"] == []

    live.traffic(48, 53, ms=200)
    lost = live.check(54)
    assert [each["verdict"] for each in live.on("get_monitor")["changes"]] == ["regressed"]
    assert live.alert_kinds() == ["improved", "regressed"]
    assert [each["version"] for each in live.lessons()] == [2]
    (advice,) = call("list_recommendations", project_id=live.project_id)["items"]
    assert (advice["observation_id"], advice["request"]["body"]["goal"]) == (lost["id"], "latency")

    call("retire_measurement", measurement_id=lost["comparisons"][0]["measurement_id"])
    assert call("list_recommendations", project_id=live.project_id)["items"] == []


def test_missed_windows_are_judged_in_order_and_a_repeat_writes_nothing(live):
    live.released(before=500, after=200)
    for day, ms in enumerate((100, 100, 300), 1):
        live.traffic(24 * day, 24 * day + 24, ms=ms)

    live.check(97)

    assert [(each["verdict"], each["material_change"]) for each in live.closed_windows()] == [
        ("improved", True),
        ("improved", False),
        ("no_material_change", False),
        ("regressed", True),
    ]
    assert live.alert_kinds() == ["improved", "regressed"]
    measurement_id = live.closed_windows()[0]["measurement_id"]
    chart = call("get_measurement_chart", measurement_id=measurement_id)
    assert [each["current"]["estimate"] for each in chart["points"]] == [202, 102, 102, 302, None]
    assert [each["material_change"] for each in chart["points"]].count(True) == 2
    assert [each["revision"] for each in chart["deployments"]] == [NEW]


def test_years_of_empty_windows_are_passed_over(live):
    live.deploy(-24 * 1000)
    live.watch()
    live.measure(current_hours=1)

    assert live.compared(0.5)["window"] == 24 * 1000 + 1
    assert len(live.closed_windows()) == 1


def test_late_traces_reopen_a_closed_window_and_leave_its_observation_alone(live):
    live.deploy(0)
    live.watch()
    live.measure()
    live.check(73)
    early = live.closed_windows()
    assert [each["verdict"] for each in early] == ["insufficient_evidence"] * 3

    live.traffic(-24, 0, OLD, 200)
    live.traffic(24, 48, NEW, 100)
    live.check(74)
    live.check(75)

    again = live.closed_windows()
    assert again[:3] == early
    assert [(each["window"], each["verdict"]) for each in again[3:]] == [
        (1, "insufficient_evidence"),
        (2, "improved"),
        (3, "insufficient_evidence"),
    ]
    assert live.alert_kinds() == ["improved"]


def test_quick_runs_that_report_first_are_no_gain(live):
    slow = 40 * 60_000
    for since, until, revision in ((-24, -1, OLD), (0, 0.1, NEW)):
        live.traffic(since, until, revision, count=40)
    live.traffic(-24, -1, OLD, slow, count=40)
    live.deploy(0)
    live.watch()
    live.measure(current_hours=0.25)
    assert live.compared(0.6)["current"]["n"] == 0
    assert live.closed_windows() == []

    live.traffic(0, 0.1, NEW, slow, count=40)
    live.check(1)
    assert [each["current"]["n"] for each in live.closed_windows()] == [80]
    assert live.alerts() == []


def test_two_monitors_with_the_same_measurement_report_a_change_once(live):
    live.released(before=100, after=300)
    tasks = [live.on("analyze_now")["id"]]
    live.watch()
    live.measure()
    tasks.append(live.on("analyze_now")["id"])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, tasks))

    monitors = call("list_agent_monitors", agent_id=live.agent_id)["items"]
    assert [[it["verdict"] for it in each["changes"]] for each in monitors] == [["regressed"]] * 2
    assert (live.alert_kinds(), len(live.lessons())) == (["regressed"], 1)
    assert len(call("list_recommendations", project_id=live.project_id)["items"]) == 1

    live.measure(threshold=50)
    live.check()
    assert live.alert_kinds() == ["regressed"] * 2


def test_a_window_that_goes_wrong_after_its_change_does_not_void_the_next(live):
    live.released()
    live.check()
    live.traffic(20, 21, THIRD, count=1)
    live.traffic(24, 29, ms=300)

    assert live.compared(30)["verdict"] == "regressed"


def test_checks_at_once_or_after_a_crash_write_one_alert_and_one_lesson(live, monkeypatch):
    live.released()
    with monkeypatch.context() as patch:
        patch.setattr(material_changes, "write_lesson", lambda *_, **__: 1 / 0)
        assert work(live.on("analyze_now")["id"])["state"] == "failed"
    assert live.alerts() == live.on("list_observations")["items"] == []

    with ThreadPoolExecutor(4) as pool:
        tasks = list(pool.map(work, [live.on("analyze_now")["id"] for _ in range(4)]))

    assert {task["state"] for task in tasks} == {"succeeded"}
    assert live.alert_kinds() == ["improved"]
    assert [each["version"] for each in live.lessons()] == [1]


@pytest.mark.parametrize(("deployed", "is_tested"), [(NEW, True), (THIRD, False)])
def test_the_next_task_recalls_the_improvements_lesson_with_what_production_showed(
    live, deployed, is_tested
):
    improvement_id = live.improvement()
    with transaction() as session:
        write_lesson(
            session,
            key=improvement_key(improvement_id),
            project_id=live.project_id,
            agent_id=live.agent_id,
            kind=LessonKind.VERIFIED,
            title="A shorter prompt",
            text="A shorter prompt was quicker.",
            uncertainty="Offline only.",
            evidence=[],
        )
    live.traffic(-24, 0, OLD, 100)
    live.traffic(0, 2, deployed, 200)
    live.deploy(0, deployed, improvement_id=improvement_id)
    live.watch()
    live.measure()
    live.check(2)

    recalled = lessons.recall_lessons(new_task(), live.project_id, live.agent_id, "quality")
    assert [each.version for each in recalled.lessons] == [2]
    for words in ("A shorter prompt was quicker.", "102 ms", "202 ms", "causation"):
        assert words in recalled.briefing
    facts = call("get_improvement_facts", improvement_id=improvement_id)
    change = facts["observed"][0]["last_change"]
    assert (facts["evaluated"]["verified"], change["verdict"]) == (True, "regressed")
    for view in (recalled.briefing, live.alerts()[0]["text"], " ".join(change["reasons"])):
        assert ("not the tested one" not in view) == is_tested


def test_deletion_spares_what_a_change_or_an_open_series_rests_on(live):
    live.released()
    live.traffic(-48, -25, OLD, count=4)
    live.traffic(0, 1, count=3, environment=None)
    live.traffic(0, 1, count=2, service=None)
    change = live.compared()

    def delete():
        with transaction() as session:
            return delete_before(session, live.project_id, live.at(9), dry_run=False)

    assert (delete().traces, live.compared()["verdict"]) == (9, "improved")
    live.traffic(3, 4, count=5)
    call("retire_measurement", measurement_id=change["measurement_id"])
    assert delete().traces == 5
    for side in ("reference", "current"):
        cited = call("list_compared_traces", {"side": side}, comparison_id=change["id"])["items"]
        assert len(cited) == change[side]["n"] == 30
    nearest = call("list_compared_traces", {"reach": 1}, comparison_id=change["id"])
    assert len(nearest["items"]) <= 1
