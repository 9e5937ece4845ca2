"""What becomes of sampled traces for which the judge gives no reply."""

from unittest.mock import MagicMock

import pytest

from app.core.errors import Unavailable
from app.domain.evaluation import Grade
from workers.workflows import score_production

REFUSED, GRADED = Grade(None, "The judge failed. It refused the request."), Grade(1.0, "Good.")


def scoring_with(monkeypatch, grades):
    stored, replies = [], iter(grades)
    for name in ("transaction", "conversation_of"):
        monkeypatch.setattr(score_production, name, MagicMock())
    monkeypatch.setattr(score_production, "grade_trace", lambda *_: next(replies))
    scoring = score_production._Scoring(MagicMock(), MagicMock(), str)
    monkeypatch.setattr(scoring, "_trace", MagicMock())
    monkeypatch.setattr(scoring, "_store", lambda _, grade: stored.append(grade.score))
    return scoring, stored


def test_a_refused_trace_is_unknown_once_the_judge_grades_another(monkeypatch):
    scoring, stored = scoring_with(monkeypatch, [REFUSED, GRADED])
    for _ in range(2):
        scoring.score(MagicMock())
    scoring.require_replies()
    assert stored == [1.0, None]


def test_a_judge_that_is_down_fails_the_task_and_leaves_the_traces_for_later(monkeypatch):
    scoring, stored = scoring_with(monkeypatch, [REFUSED] * 5)
    for _ in range(4):
        scoring.score(MagicMock())
    with pytest.raises(Unavailable, match="refused the request"):
        scoring.score(MagicMock())
    assert stored == []
