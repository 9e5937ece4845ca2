"""When the plan is shown again."""

from unittest.mock import Mock

from app.config import AgentConfig
from app.domain.drafting import run_plan
from app.domain.drafting.entry_points import EntryPoint, Way
from app.domain.drafting.runners import RunnerChoice
from app.domain.drafting.tools import ToolSurvey


def test_the_last_plan_names_the_runner_that_was_tried_last(monkeypatch):
    told = {}
    draft = Mock(remembered=Mock(consent=None), task=Mock(announce=told.setdefault))
    monkeypatch.setattr(run_plan.RunPlan, "_text", lambda _, config, runner: runner.entry.action)
    monkeypatch.setattr(run_plan.RunPlan, "_survey", lambda *_: ToolSurvey())
    plan = run_plan.RunPlan(draft)

    for name in ("bot", "bot", "ask", "bot"):
        entry = EntryPoint(Way.FUNCTION, "a.py", (name,))
        runner = RunnerChoice("", "run", files={"runner.py": name}, entry=entry)
        plan.agree(AgentConfig(run="run"), runner)

    assert list(told.values()) == [f"calls `{name}` in a.py" for name in ("bot", "ask", "bot")]
