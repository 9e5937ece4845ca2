import io

import pytest
from rich.console import Console

from app.interfaces.cli import agent_table

FOLDER = "backend/src/airline/crews/booking"
AGENT = {
    "name": "Booking and Cancellation Agent",
    "framework": "crewai",
    "model": None,
    "path": f"{FOLDER}/crew.py",
    "line": 14,
    "prompts": [{"path": f"{FOLDER}/agents.yaml", "line": line} for line in (7, 2)],
}


@pytest.mark.parametrize(("width", "prompt"), [(80, "."), (200, FOLDER)])
def test_names_and_paths_stay_whole_and_fit_the_terminal(monkeypatch, width, prompt):
    screen = Console(
        file=io.StringIO(),
        width=width,
        height=25,
        force_terminal=True,
        color_system=None,
        soft_wrap=True,
    )
    monkeypatch.setattr(agent_table, "out", screen)
    agent_table.print_agents([AGENT])
    shown = screen.file.getvalue()
    for whole in (AGENT["name"], AGENT["path"], f" {prompt}/agents.yaml:2, 7"):
        assert whole in shown
    assert max(map(len, shown.splitlines())) <= width
