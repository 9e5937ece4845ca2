import subprocess
import sys

import psutil
import pytest

from tests.support.installs import Install, family, kill_all
from tests.support.projects import HeldProject


@pytest.fixture(scope="package")
def _victim(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("victim") / "home", RATCHET_LEASE_SECONDS="4")
    try:
        yield install.up()
    finally:
        install.remove()


@pytest.fixture
def stack(_victim):
    """A stack that tests may harm. Its supervisor has mended it before each."""
    _victim.wait_until_ready()
    _victim.sql("DELETE FROM holdout_uses")
    return _victim


@pytest.fixture
def held(folder):
    project = HeldProject(folder)
    yield project
    project.release()


@pytest.fixture
def celery_process(stack, tmp_path):
    """Starts a further worker or beat on the stack's stores, with a home of its own."""
    started = []

    def start(*arguments):
        variables = {
            "RATCHET_HOME": str(tmp_path / "other home"),
            "RATCHET_DATABASE_URL": stack.database_url,
            "RATCHET_REDIS_URL": stack.redis_url,
        }
        command = [sys.executable, "-m", "celery", "--app", "workers.celery_app", *arguments]
        started.append(subprocess.Popen(command, env={**stack.env, **variables}))
        return started[-1]

    yield start
    for process in started:
        kill_all(family(psutil.Process(process.pid)))
        process.wait()
