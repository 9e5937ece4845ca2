"""Each sandbox that Linux has, around real commands. Root also runs them as another account."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from app.core.account import as_server_account, hand_over, is_root
from app.core.settings import settings
from app.integrations.sandbox import landlock, seatbelt
from app.integrations.sandbox.choice import chosen_sandbox, sandboxed
from app.integrations.sandbox.confinement import Confinement
from tests.support.projects import write_files
from tests.support.sandboxes import SANDBOXES

FILES = {
    "home/.cache/huggingface/hub/models--tiny/weights": "weights",
    "home/.cache/tool/state": "old",
    "home/.aws/config": "region",
    "home/ratchet/loop.key": "key",
    "home/ratchet/environments/library.py": "library",
    "home/ratchet/worktrees/own/agent.py": "own",
    "home/ratchet/worktrees/other/agent.py": "other",
    "home/my: project/cases.csv": "labels",
    "home/my: project/agent.py": "code",
    "home/my: project/.git/HEAD": "history",
    "tmp/left": "left",
}


class Machine:
    """A user's folders, and commands that run among them as that user."""

    def __init__(self, top, account):
        self.top, self.account, self.home = write_files(top, FILES), account, top / "home"
        self.worktree = self.home / "ratchet/worktrees/own"
        self.project = self.home / "my: project"

    def start(self, line, worktree=None, **options):
        worktree = worktree or self.worktree
        confinement = Confinement(
            private=worktree.with_suffix(".own"),
            writable=[worktree],
            throwaway=[self.home, self.top / "tmp"],
            read_only=[self.project, self.home / "ratchet/environments"],
            hidden=[self.home / "ratchet", self.project / "cases.csv", self.project / ".git"],
        )
        variables = {"HOME": str(self.home), "TMPDIR": str(self.top / "tmp"), "PATH": os.defpath}
        variables |= {"PROJECT": str(self.project), "RATCHET": str(self.home / "ratchet")}
        arguments, variables = sandboxed(["/bin/sh", "-c", line], variables, confinement)
        if self.account:
            for folder, _, names in os.walk(self.top):
                for path in (Path(folder), *(Path(folder, name) for name in names)):
                    hand_over(path)
            arguments = self._within_reach(arguments)
        options = {**self.account, "cwd": worktree, "env": variables, "text": True, **options}
        return subprocess.Popen(arguments, stdout=subprocess.PIPE, **options)

    def output(self, line, worktree=None):
        return self.start(line, worktree).communicate()[0].split()

    def _within_reach(self, arguments):
        """Root's Python and this checkout may be closed to the other account."""
        script = shutil.copy(landlock._SCRIPT, self.top)
        python = shutil.which("python3", path=f"/usr/local/bin:{os.defpath}")
        replaced = {sys.executable: python, str(landlock._SCRIPT): script}
        return [replaced.get(argument, argument) for argument in arguments]


@pytest.fixture(params=SANDBOXES)
def sandbox(request, monkeypatch):
    monkeypatch.setenv("RATCHET_SANDBOX", request.param)
    settings.cache_clear()
    yield request.param
    settings.cache_clear()


@pytest.fixture(params=["this account", *(["another account"] if is_root() else [])])
def machine(request, sandbox):
    assert chosen_sandbox().name == sandbox
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        account = as_server_account() if request.param == "another account" else {}
        yield Machine(Path(top).resolve(), account)


def test_hidden_files_are_unreadable_by_any_route(machine):
    lines = """
        cat "$PROJECT/cases.csv" "$PROJECT/.git/HEAD" "$RATCHET/loop.key" ../other/agent.py
        cat "$HOME/my: project/cases.csv" "/proc/self/root$PROJECT/cases.csv"
        ln -s "$PROJECT/cases.csv" soft; ln "$PROJECT/cases.csv" hard; cat soft hard
        mv "$PROJECT" moved; cat moved/cases.csv
        cat agent.py; echo; cat "$PROJECT/agent.py"; echo; cat "$RATCHET/environments/library.py"
    """
    assert machine.output(lines) == ["own", "code", "library"]


def test_a_workers_environment_and_files_are_out_of_reach(machine):
    options = {**machine.account, "env": {"LOOP_KEY": "key"}, "cwd": machine.home / "ratchet"}
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, **options) as worker:
        place = f"/proc/{worker.pid}"
        lines = (
            f'cat {place}/environ {place}/cwd/loop.key "{place}/root$RATCHET/loop.key"; echo end'
        )
        assert machine.output(lines) == ["end"]


def test_an_application_can_write_where_it_expects_to_and_leaves_nothing_for_another(machine):
    files = '"$TMPDIR/new" "$HOME/.new/db" "$HOME/.cache/tool/state" "$HOME/.local/share/db" new'
    writes = f"""
        for file in {files}; do mkdir -p "$(dirname "$file")"; echo new >"$file"; cat "$file"; done
        cat "$HOME/.cache/huggingface/hub/models--tiny/weights"; echo; cat "$HOME/.aws/config"
        for file in "$PROJECT/agent.py" "$RATCHET/environments/library.py" ../other/agent.py \
            "$HOME/.cache/huggingface/hub/models--tiny/weights"; do echo new >"$file"; done
    """
    assert machine.output(writes) == [*["new"] * 5, "weights", "region"]

    other = machine.worktree.with_name("other")
    assert "new" not in machine.output(f"cat {files}", other)
    assert {name: (machine.top / name).read_text() for name in FILES} == FILES


def test_the_network_stays_open_and_pipes_end_as_usual(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        lines = f"bash -c 'echo hello >/dev/tcp/127.0.0.1/{port}'; (yes; echo $? >code) | head -1"
        assert machine.output(f"{lines}; cat code") == ["y", "141"]
        with server.accept()[0] as connection:
            assert connection.recv(10) == b"hello\n"


def test_python_can_use_several_processes(sandbox, tmp_path):
    program = (
        "import multiprocessing as m; print(m.get_context('forkserver').Pool(1).map(abs, [-1]))"
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as private:
        confinement = Confinement(Path(private), throwaway=[Path("/tmp")])
        arguments, variables = sandboxed([sys.executable, "-c", program], {}, confinement)
        assert json.loads(subprocess.check_output(arguments, env=variables, cwd="/")) == [1]


def test_a_sandbox_that_cannot_run_is_missing_and_says_why(monkeypatch):
    foreign = "landlock" if sys.platform == "darwin" else "seatbelt"
    with ExitStack() as stack:
        stack.callback(settings.cache_clear)
        for setting, is_missing in ((foreign, True), ("off", False)):
            monkeypatch.setenv("RATCHET_SANDBOX", setting)
            settings.cache_clear()
            sandbox = chosen_sandbox()
            assert (sandbox.name, sandbox.is_missing) == (None, is_missing)
            assert all(f"{foreign} cannot run here" in reason for reason in sandbox.refusals)


def test_the_macos_profile_takes_paths_as_parameters_and_puts_the_deepest_last(tmp_path):
    home = tmp_path / 'home") (allow default'
    (home / "worktree").mkdir(parents=True)

    _, _, profile, *parameters = seatbelt.launcher(
        Confinement(home / "worktree", hidden=[home])
    ).arguments

    assert parameters == ["-D", f"PATH0={home}", "-D", f"PATH1={home}/worktree"]
    assert str(tmp_path) not in profile
    hides = profile.index('(deny file-read-data file-write* (subpath (param "PATH0")))')
    assert hides < profile.index('(allow file-read-data file-write* (subpath (param "PATH1")))')
