"""The home page and the recommendations show what is true now, once."""

import pytest

from app.core.database import transaction
from app.core.errors import Conflict
from app.domain.production.silence import silent_monitors
from tests.support.production import NEW, OLD, THIRD, call, live_fixture  # noqa: F401


def shown(live):
    advice = call("list_recommendations", project_id=live.project_id)["items"]
    return live.needs(), len(advice)


def is_silent(live):
    with transaction() as session:
        return [it.agent_id for it in silent_monitors(session)].count(live.agent_id) == 1


def test_a_regression_goes_with_its_deployment_and_comes_once_when_that_is_recorded_again(live):
    deployment = live.released(before=100, after=200)
    live.check()
    assert shown(live) == (["regression"], 1)
    call("withdraw_deployment", deployment_id=deployment["id"])
    assert shown(live) == ([], 0)
    live.deploy(0.01)
    live.check()
    assert shown(live) == (["regression"], 1)


def test_a_regression_outlasts_later_releases_and_goes_with_a_rollback(live):
    live.released(before=100, after=200)
    live.check()
    live.move_to(4)
    for hours, revision in ((2.5, THIRD), (3, NEW)):
        live.deploy(hours, revision)
        assert shown(live) == (["regression"], 1)
    rollback = live.deploy(3.5, OLD)
    assert shown(live) == ([], 0)
    call("withdraw_deployment", deployment_id=rollback["id"])
    assert shown(live) == (["regression"], 1)


def test_a_gain_is_news_only_while_its_deployment_stands(live):
    deployment = live.released()
    live.check()
    assert live.needs() == ["alert"]
    call("withdraw_deployment", deployment_id=deployment["id"])
    assert live.needs() == []


def test_a_second_monitor_doubles_nothing_and_can_be_removed(live):
    live.released(before=100, after=200)
    live.check()
    first = live.monitor_id
    live.watch()
    live.measure(threshold=21)
    observation = live.check()
    assert (shown(live), live.alert_kinds()) == ((["regression"], 1), ["regressed"])

    waiting = live.on("analyze_now")
    assert live.on("remove_monitor")["state"] == "removed"

    assert call("get_task", task_id=waiting["id"])["state"] == "cancelled"
    listed = call("list_agent_monitors", agent_id=live.agent_id)["items"]
    assert ([it["id"] for it in listed], shown(live)) == ([first], (["regression"], 1))
    assert call("get_observation", observation_id=observation["id"]) == observation
    for refused in (lambda: live.on("enable_monitor"), live.check, live.measure):
        with pytest.raises(Conflict, match="was removed"):
            refused()
    call("remove_monitor", monitor_id=first)
    assert shown(live) == ([], 0)


def test_traffic_that_stops_raises_one_alert_and_clears_when_it_returns(live):
    live.traffic(-48, 0, count=300)
    for _ in range(2):
        live.watch()
        live.check(1.5)
    assert not is_silent(live)
    for monitor in call("list_agent_monitors", agent_id=live.agent_id)["items"] * 2:
        live.monitor_id = monitor["id"]
        live.check(6)
    assert (len(live.silences()), live.needs(), is_silent(live)) == (1, ["monitor"], True)

    live.traffic(6, 7, count=6)
    live.move_to(7)
    assert (live.needs(), live.on("get_monitor")["silent_since"]) == ([], None)
    live.check(60 + 48)
    assert len(live.silences()) == 2


@pytest.mark.parametrize("earlier_traces", [0, 5])
def test_no_traffic_after_a_deployment_raises_an_alert(live, earlier_traces):
    live.traffic(-3, 0, OLD, count=earlier_traces)
    live.deploy(0)
    live.watch()
    live.check(12)
    assert live.silences() == []
    live.check(30)
    live.check(31)
    (alert,) = live.silences()
    assert "The release r-bbb was deployed" in alert["text"]
    live.on("pause_monitor")
    assert not is_silent(live)
