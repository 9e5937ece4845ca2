"""What a start takes from the last one, and `ratchet service` against stand-in managers."""

import os
import plistlib
import shlex
import shutil
import sys

import pytest
from click.testing import CliRunner

from app.core.errors import Conflict
from app.core.settings import settings
from app.integrations.notifiers.catalogue import NOTIFIERS
from app.interfaces.cli.main import ratchet
from app.stack.kept_settings import KEPT_VARIABLES, keep_settings, kept_settings, last_start
from app.stack.postgres import lock_storage
from tests.support.installs import free_port

MODEL = {
    "RATCHET_MODEL": "openai:first",
    "RATCHET_MODEL_URL": "http://127.0.0.1:1/v1",
    "RATCHET_MODEL_KEY": "the-first-key",
}
RELAY = {"RELAY_URL": "http://127.0.0.1:1/hook", "RELAY_KEY": "the-relay-key"}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Returns a function that opens a new shell with these variables, for one home."""

    def open_shell(**variables):
        for name in (*KEPT_VARIABLES, "RATCHET_SECRET_KEY", "RATCHET_PORT", "XDG_CONFIG_HOME"):
            monkeypatch.delenv(name, raising=False)
        home = {"HOME": tmp_path, "RATCHET_HOME": tmp_path / '50% "my" home'}
        for name, value in (home | variables).items():
            monkeypatch.setenv(name, str(value))
        settings.cache_clear()

    yield open_shell
    settings.cache_clear()


def restarted():
    with kept_settings():
        return {name: os.environ[name] for name in (*MODEL, *RELAY) if os.environ.get(name)}


def test_every_channels_variables_are_kept():
    variables = {field.variable for each in NOTIFIERS.values() for field in each.fields}
    assert variables <= set(KEPT_VARIABLES)


@pytest.mark.parametrize(
    ("given", "dropped"),
    [
        ({}, []),
        ({"RATCHET_MODEL": "openai:first", "RELAY_KEY": "a-new-key"}, []),
        ({"RATCHET_MODEL": "anthropic:second"}, ["RATCHET_MODEL_URL", "RATCHET_MODEL_KEY"]),
        ({"RELAY_URL": "http://127.0.0.1:2/other"}, ["RELAY_KEY"]),
        ({"RELAY_URL": ""}, ["RELAY_URL", "RELAY_KEY"]),
    ],
)
def test_the_shell_wins_and_no_key_follows_a_new_address(shell, given, dropped):
    shell(**MODEL, **RELAY)
    keep_settings("127.0.0.1", 9000)
    shell(**given)
    expected = MODEL | RELAY | given
    assert restarted() == {name: expected[name] for name in expected if name not in dropped}
    with kept_settings():
        assert settings().port == 9000
    assert settings().port is None


def test_the_secret_key_is_never_kept_and_a_start_without_it_is_refused(shell):
    shell(**RELAY, RATCHET_SECRET_KEY="my-secret-key")
    keep_settings("127.0.0.1", 9000)
    shell()
    with pytest.raises(Conflict, match="last started with a RATCHET_SECRET_KEY"):
        restarted()
    assert not any("my-secret-key" in file.read_text() for file in settings().home.iterdir())
    shell(RATCHET_SECRET_KEY="another")
    with pytest.raises(Conflict, match="RELAY_URL, RELAY_KEY cannot be read"):
        restarted()
    shell(RATCHET_SECRET_KEY="my-secret-key")
    assert restarted() == RELAY


def test_a_moved_home_keeps_its_settings_and_a_copy_does_not(shell, tmp_path):
    shell(**RELAY)
    keep_settings("127.0.0.1", 9000)
    original = settings().home
    shell(RATCHET_HOME=shutil.copytree(original, tmp_path / "copy"))
    assert restarted() == {}
    shutil.rmtree(original)
    assert restarted() == RELAY
    (settings().home / "settings.json").write_text("{")
    with pytest.raises(Conflict, match="up --reset"):
        restarted()


def test_a_linked_database_follows_a_moved_home_and_is_refused_to_a_copy(shell, tmp_path):
    original, database = tmp_path / "original", tmp_path / "database"
    for folder in (original, database):
        folder.mkdir()
    (original / "postgres").symlink_to(database)
    shell(RATCHET_HOME=original)
    for _ in range(2):
        lock_storage().close()
    shell(RATCHET_HOME=shutil.copytree(original, tmp_path / "copy", symlinks=True))
    with pytest.raises(Conflict, match="database of another Ratchet home"):
        lock_storage()
    shutil.rmtree(original)
    lock_storage().close()


@pytest.fixture
def manager(shell, tmp_path):
    """Returns a function that leaves one stand-in on PATH, so that no real manager is found."""

    def stand_in(program, script="", **variables):
        (tmp_path / "bin").mkdir(exist_ok=True)
        calls = tmp_path / "calls"
        file = tmp_path / "bin" / program
        file.write_text(f'#!/bin/sh\necho "$@" >> {shlex.quote(str(calls))}\n{script}\n')
        file.chmod(0o755)
        stores = {"RATCHET_DATABASE_URL": "postgresql:///x", "RATCHET_REDIS_URL": "unix:///x"}
        shell(PATH=file.parent, RATCHET_PORT=free_port(), **stores, **RELAY, **variables)
        return lambda: calls.read_text().splitlines()

    return stand_in


def service(action):
    finished = CliRunner().invoke(ratchet, ["service", action])
    return str(finished.exception or finished.output)


def test_a_systemd_unit_is_enabled_holds_no_secret_and_is_removed(manager, tmp_path):
    calls = manager("systemctl")
    assert "loginctl enable-linger" in service("install")
    (unit,) = (tmp_path / ".config" / "systemd" / "user").iterdir()
    assert calls() == ["--user daemon-reload", f"--user enable --now {unit.name}"]
    assert f'ExecStart=":{sys.executable}" "-P" "-m" "app.stack.boot"' in unit.read_text()
    assert f'Environment="RATCHET_HOME={tmp_path}/50%% \\"my\\" home"' in unit.read_text()
    assert RELAY["RELAY_KEY"] not in unit.read_text()
    assert (last_start().port, "RELAY_KEY" in last_start().variables) == (settings().port, True)

    assert "Removed" in service("remove")
    assert calls()[2:] == [f"--user disable --now {unit.name}", "--user daemon-reload"]
    assert not unit.exists()
    assert "No service is installed" in service("remove")


def test_a_launch_agent_is_loaded_and_removed(manager, tmp_path):
    loaded = shlex.quote(str(tmp_path / "loaded"))
    calls = manager("launchctl", f"case $1 in print) [ -e {loaded} ];; *) : > {loaded};; esac")
    assert "Installed" in service("install")
    (file,) = (tmp_path / "Library" / "LaunchAgents").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert agent["EnvironmentVariables"]["RATCHET_HOME"] == str(settings().home)
    assert calls()[-1] == f"bootstrap gui/{os.getuid()} {file}"
    assert "Removed" in service("remove")
    assert (calls()[-1], file.exists()) == (f"bootout gui/{os.getuid()}/{agent['Label']}", False)


def test_an_install_that_cannot_work_says_why_and_leaves_no_unit(manager, tmp_path):
    manager("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    assert "Failed to connect to bus" in service("install")
    manager("systemctl", RATCHET_SECRET_KEY="only in this shell")
    assert "Write it to" in service("install")
    (tmp_path / "bin" / "systemctl").unlink()
    assert "neither systemctl nor launchctl" in service("install")
    assert list(tmp_path.rglob("*.service")) == []
