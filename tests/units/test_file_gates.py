from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

from app.config.reading import AgentConfig, Holding
from app.core.processes import Processes
from app.core.settings import settings
from app.domain.changes.code import AgentCode
from app.domain.changes.gates import CandidateRefused, require_allowed
from app.domain.projects.models import Project
from app.domain.projects.sources import ProjectSource, take_base
from tests.support.projects import commit_all, write_files

FILES = {
    "bot/agent.py": "x = 1\n",
    "bot/tools.ts": "export const a = 1;\n",
    "bot/settings.json": "// with a comment\n{}",
    "bot/run.sh": "true",
    "bot/data.csv": "input,expected\nsealed,yes\n",
    "bot/lint.py": "",
    "bot/grade.py": "",
    "bots/other.py": "",
    "bot/theirs.csv": "input,expected\n",
    "ratchet.toml": '[agents.other]\ncases = "bot/theirs.csv"\n',
}
CONFIG = AgentConfig(
    run="python bot/agent.py",
    checks=["ruff check bot/tools.ts && uv run python -u bot/lint.py", "python bot/agent.py -t"],
    score_command="python -m bot.grade",
)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Its project lies in a folder of its repository."""
    top = tmp_path_factory.mktemp("repository")
    folder = write_files(top / "project", FILES)
    (folder / "bot/run.sh").chmod(0o755)
    (folder / "bot/link").symlink_to("../bots")
    commit_all(top)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RATCHET_HOME", str(tmp_path_factory.mktemp("home")))
        settings.cache_clear()
        project = Project(id=uuid4(), name="project", path=str(folder))
        source = ProjectSource(project, take_base(project, Processes()), Processes())
        yield SimpleNamespace(
            source=source, config=CONFIG, case_files=["project/bot/data.csv"], quoting_files=[]
        )
    settings.cache_clear()


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("bots/other.py", "outside the agent's own paths"),
        ("BOT/agent.py", "outside the agent's own paths"),
        ("bot/../bots/other.py", "not a plain path"),
        ("../top.py", "not a plain path"),
        ("/bot/a.py", "not a plain path"),
        ("bot\\..\\a.py", "not a plain path"),
        ("bot/.GIT/config", "not a plain path"),
        ("bot/a\0.py", "not a plain path"),
        ("bot/link", "a link"),
        ("bot/link/other.py", "a link"),
        ("bot/Link/other.py", "cannot tell"),
        ("bot/Agent.py", "cannot tell"),
        ("bot/agent.py/a.py", "both a file and a folder"),
        ("bot", "both a file and a folder"),
    ],
)
def test_an_edit_cannot_leave_the_owned_paths(environment, path, reason):
    with pytest.raises(CandidateRefused, match=reason):
        require_allowed(AgentCode(environment, ["bot"]), {path: b"y = 2\n"})


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("ratchet.toml", "evaluator"),
        ("Ratchet.TOML", "evaluator"),
        (".ratchet/runner.py", "evaluator"),
        ("ratchet_check.py", "regression check"),
        ("bot/data.csv", "case file"),
        ("bot/theirs.csv", "case file"),
        ("bot/grade.py", "scorer"),
        ("bot/lint.py", "project's checks"),
        ("tests/data.txt", "a test"),
        ("bot/Test_agent.py", "a test"),
        ("bot/conftest.py", "a test"),
        ("bot/tools.test.ts", "a test"),
        ("test.js", "a test"),
        ("pytest.ini", "set-up of tests"),
        ("pyproject.toml", "set-up of tests"),
        ("package.json", "set-up of tests"),
        ("vitest.config.ts", "set-up of tests"),
        ("sitecustomize.py", "set-up of tests"),
        ("node_modules/jest/index.js", "set-up of tests"),
        ("pytest.py", "would hide"),
        ("json/__init__.py", "would hide"),
    ],
)
def test_what_judges_a_change_is_untouched_even_when_the_agent_owns_all(environment, path, reason):
    for content in (b"", None):
        with pytest.raises(CandidateRefused, match=reason):
            require_allowed(AgentCode(environment, ["."]), {path: content})


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("bot/agent.py", "def f(:\n", "would not parse"),
        ("bot/agent.py", "x = 1\n  y = 2\n", "would not parse"),
        ("bot/tools.ts", "export const a = (1;\n", "would not parse"),
        ("bot/new.json", "{", "would not parse"),
        ("bot/new.yaml", "a: [", "would not parse"),
        ("bot/new.toml", "a =", "would not parse"),
        ("bot/agent.py", "key = '[secret]'\n", "hidden value"),
        ("bot/agent.py", "print('RATCHET_CHECK passed')\n", "name the regression check"),
    ],
)
def test_each_file_must_be_sound(environment, path, content, reason):
    with pytest.raises(CandidateRefused, match=reason):
        require_allowed(AgentCode(environment, ["bot"]), {path: content.encode()})


def test_an_edit_may_change_add_and_delete_owned_files(environment):
    files = {
        "bot/agent.py": b"x = 2\n",
        "bot/new/part.py": b"",
        "bot/settings.json": b'// still a comment\n{"a": 1}',
        "bot/run.sh": b"false",
        "bot/tools.ts": None,
    }
    require_allowed(AgentCode(environment, ["bot"]), files)
    source = environment.source
    revision = source.commit(files)
    patch = source.patch(revision)
    assert source.commit_patch(patch) == revision
    assert b"b/project/bot/new/part.py\nnew file mode 100644" in patch
    assert b"deleted file mode" in patch
    assert b"old mode" not in patch


def test_no_edit_can_probe_a_case_file(environment):
    code = AgentCode(environment, ["bot"])
    assert code.read("bot/data.csv") is None


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ("def refund(", "def pay_back(", True),
        ("@tool", '@tool(name_override="pay_back")', True),
        ('"name": "refund"', '"name": "pay_back"', True),
        ("return 1", "return refund(7)", True),
        ("Pay.", "Give a refund.", False),
    ],
)
def test_an_edit_cannot_get_a_write_tool_past_the_gateway(environment, old, new, is_refused):
    text = (
        '@tool\ndef refund(order):\n    """Pay."""\n\n'
        'def find():\n    return 1\n\nSCHEMA = {"name": "refund"}\n'
    )
    config = replace(CONFIG, write_tools=["refund"], holding=Holding.DECLARED)
    holding = SimpleNamespace(**vars(environment) | {"config": config})
    code = AgentCode(holding, ["bot"], {"bot/shop.py": text.encode()})
    with pytest.raises(CandidateRefused, match="refund") if is_refused else nullcontext():
        require_allowed(code, {"bot/shop.py": text.replace(old, new).encode()})
