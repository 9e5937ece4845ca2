"""Suggestions for an agent with much traffic."""

from app.domain.production import measurements
from tests.support.production import live_fixture  # noqa: F401


def test_only_the_newest_traces_are_read_and_a_window_is_a_week(live, monkeypatch):
    monkeypatch.setattr(measurements, "_MOST_READ_FOR_A_LIST", 30)
    live.traffic(-100, -50, ms=5000)
    live.traffic(-1, 0, ms=100)
    live.watch()
    found = live.on("suggest_measurements")["items"]
    mean = next(each for each in found if each["definition"]["metric"] == "latency_ms")
    assert "30 traces of the newest 30, and is 102 ms" in mean["basis"]
    assert (mean["definition"]["threshold"], mean["definition"]["current_hours"]) == (10, 168)
