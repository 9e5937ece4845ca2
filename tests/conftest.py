import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from app.core.database import engine
from app.core.settings import settings
from app.migrations.upgrade import upgrade
from tests.support.installs import Install, wait_until
from tests.support.scripted_model import ScriptedModel

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Scripted agents get the tests' own Python. pyenv's shim takes longer to start than they run.
if Path(sys.base_prefix, "bin", "python").exists():
    os.environ["PATH"] = f"{sys.base_prefix}/bin{os.pathsep}{os.environ['PATH']}"
# The other tests keep the cores busy, so numpy's further threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# This process holds every library of the project, and each full collection goes through them all.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption(
        "--real-providers",
        action="store_true",
        help="Run tests/providers against each provider whose key is set. This costs money.",
    )


@pytest.fixture(scope="session")
def ratchet(tmp_path_factory):
    """One real stack for all tests that do not harm it. Its home has a space, as real ones do."""
    install = Install(tmp_path_factory.mktemp("shared") / "my home", RATCHET_LEASE_SECONDS="5")
    try:
        yield install.up()
    finally:
        install.remove()


@pytest.fixture(autouse=True)
def fresh_holdouts(request):
    """Tests share their cases, and the count of a holdout's uses follows those everywhere."""
    if "ratchet" in request.fixturenames:
        request.getfixturevalue("ratchet").sql("DELETE FROM holdout_uses")


@pytest.fixture
def new_install(tmp_path):
    """Makes homes of a test's own, which are not started yet."""
    installs = []

    def make(**variables):
        installs.append(Install(tmp_path / f"home-{len(installs)}", **variables))
        return installs[-1]

    yield make
    for install in reversed(installs):
        install.remove()


@pytest.fixture(scope="session")
def new_database(ratchet):
    """Makes empty databases in the shared stack's Postgres, and returns their URLs."""

    def make():
        name = f"test_{os.urandom(4).hex()}"
        ratchet.sql(f"CREATE DATABASE {name}")
        return ratchet.database_url.replace("/postgres?", f"/{name}?")

    return make


@pytest.fixture(scope="session")
def database(ratchet, new_database, tmp_path_factory):
    """Points this process at a database and a Redis database that no worker serves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RATCHET_HOME", str(tmp_path_factory.mktemp("in-process")))
        patch.setenv("RATCHET_DATABASE_URL", new_database())
        patch.setenv("RATCHET_REDIS_URL", ratchet.redis_url + "?virtual_host=1")
        patch.setenv("RATCHET_LEASE_SECONDS", "5")
        # As for an Install: scripted agents leave notes beside their project.
        patch.setenv("RATCHET_SANDBOX", "off")
        settings.cache_clear()
        engine.cache_clear()
        upgrade(settings().database_url)
        # Leases do not expire until Postgres has been up for as long as one lasts.
        wait_until(
            lambda: ratchet.sql("SELECT now() - pg_postmaster_start_time()")[0][0].seconds > 5
        )
        yield
        engine().dispose()


@pytest.fixture
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my project"
