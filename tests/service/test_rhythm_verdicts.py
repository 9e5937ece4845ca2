"""A monitor on traffic with a rhythm, and on deployments that are recorded some minutes off."""

import pytest

from tests.support.production import NEW, OLD, THIRD, call, live_fixture  # noqa: F401

MINUTE = 1 / 60


def days(live, first, last, revision, a_day=1000):
    """The deployment is on a Friday. Weekends have a third of the failures, and are quicker."""
    for day in range(first, last):
        share, ms = (0.05, 120) if day % 7 in (1, 2) else (0.15, 200)
        live.traffic(24 * day, 24 * day + 24, revision, ms, a_day, round(share * a_day))


def test_quiet_weekends_are_no_change_under_the_suggested_definition_or_a_shorter_one(live):
    days(live, -7, 0, OLD)
    live.deploy(0)
    live.watch()
    failures = live.on("define_measurement", metric="failure_rate", accepted=True)
    live.on("define_measurement", metric="latency_ms", accepted=True)
    daily = live.measure(name="daily")
    days(live, 0, 4, NEW)

    looks = [it for hours in (12, 48, 72, 96) for it in live.check(hours)["comparisons"]]

    assert live.alerts() == []
    assert {each["expected_from"] for each in looks} == {"hour_of_week"}
    assert looks[-2]["verdict"] == "no_material_change"
    chart = call("get_measurement_chart", measurement_id=daily["id"])
    assert [round(each["expected"]) for each in chart["points"]] == [202, 122, 122, 202]
    trial = failures["trial"]
    soon, _, in_a_week = (each["change"] for each in trial["sensitivities"])
    assert 0.02 < in_a_week < 0.06 < soon < 0.3
    assert "tried on 7,000 traces over 7 days" in trial["summary"]
    assert "points within 6 hours" in trial["summary"]


def test_older_releases_show_the_rhythm_and_a_real_change_is_still_found(live):
    days(live, -9, -1, THIRD, 120)
    days(live, -1, 0, OLD, 120)
    days(live, 0, 3, NEW, 120)
    live.deploy(-24, OLD)
    live.deploy(0)
    live.watch()
    live.measure()

    weekend = live.compared(71)
    assert (weekend["expected_from"], round(weekend["expected"])) == ("older_weeks", 122)
    assert live.alerts() == []

    live.traffic(72, 96, NEW, 260, 120)
    assert live.compared(95)["verdict"] == "regressed"


def test_a_trial_says_what_is_missing(live):
    live.watch()
    assert "known for no trace" in live.measure()["trial"]["summary"]
    live.traffic(-2, 0)
    trial = call("get_measurement_trial", measurement_id=live.measure()["id"])
    assert trial["sensitivities"] == []
    assert "30 traces over 2 hours of the reference. A trial needs a day" in trial["summary"]


def test_an_outage_at_the_start_of_a_later_window_is_waited_out(live):
    live.released(before=100, after=100)
    live.traffic(24, 26, ms=900)
    assert "an outage could explain it" in live.compared(26.5)["reasons"][0]
    live.traffic(26, 30, ms=900)
    assert live.compared(30.5)["verdict"] == "regressed"


@pytest.mark.parametrize(
    ("minutes", "revision", "verdict", "left_out"),
    [
        (-3, NEW, "regressed", (1, 0)),
        (12, OLD, "regressed", (0, 1)),
        (-45, NEW, "not_comparable", (0, 0)),
        (45, OLD, "not_comparable", (0, 0)),
        (3, THIRD, "not_comparable", (0, 0)),
    ],
)
def test_a_stray_trace_near_the_recorded_time_is_left_out_and_counted(
    live, minutes, revision, verdict, left_out
):
    live.traffic(-24, 0, OLD, count=400, failing=20)
    live.traffic(minutes * MINUTE, minutes * MINUTE, revision, count=1)
    live.traffic(0, 2, count=100, failing=50)
    live.deploy(0)
    live.watch()
    live.on("define_measurement", metric="failure_rate", accepted=True)

    found = live.compared(2.1)

    assert found["verdict"] == verdict
    assert (found["reference"]["rollout_traces"], found["current"]["rollout_traces"]) == left_out
    assert any("while a release settled: 1 trace" in it for it in found["reasons"]) == any(left_out)


def test_the_rollouts_of_the_deployments_before_and_after_are_left_out_too(live):
    live.traffic(-24, -24 + 10 * MINUTE, THIRD, count=2)
    live.traffic(-24, 0, OLD, 100)
    live.traffic(0, 5, NEW, 300)
    live.traffic(5 - 10 * MINUTE, 6, OLD, 100, count=35)
    for hours, revision in ((-24, OLD), (0, NEW)):
        live.deploy(hours, revision)
    live.watch()
    live.measure()
    live.check(0)
    live.move_to(6)
    live.deploy(5, OLD)

    assert live.compared(6.1)["verdict"] == "improved"
    (closed,) = live.closed_windows()
    assert closed["verdict"] == "regressed"
    assert (closed["reference"]["rollout_traces"], closed["current"]["rollout_traces"]) == (2, 5)
