"""Whose answer a task's progress calls overdue."""

from app.domain.tasks import waits


def test_a_model_is_overdue_only_while_none_of_its_requests_is_answered(monkeypatch):
    now = [0]
    monkeypatch.setattr(waits, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    open_requests = waits.Waits()
    with open_requests.on("the judge", 10):
        with open_requests.on("the judge", 10):
            assert open_requests.overdue is None
            now[0] = 11
            assert open_requests.overdue == "the judge"
        assert open_requests.overdue is None
        now[0] = 22
        assert open_requests.overdue == "the judge"
    assert open_requests.overdue is None
