"""A process that fails while it starts is reported with its cause."""

import sys
import threading

import pytest

from app.core.errors import Unavailable
from app.stack import services
from app.stack.services import Service

LOGGING = "import logging; from app.core.logs import log_as_json; log_as_json()"


@pytest.fixture
def failure_of(tmp_path, monkeypatch):
    monkeypatch.setattr(services, "log_folder", lambda: tmp_path)

    def start(program):
        command = [sys.executable, "-c", f"{LOGGING}; log = logging.getLogger('app'); {program}"]
        starting = services.ServiceGroup(threading.Event())
        with pytest.raises(Unavailable) as failure:
            starting.start([Service("web", command, is_ready=lambda: False)])
        starting.stop()
        return str(failure.value).splitlines()[0].removeprefix("web stopped while starting: ")

    return start


def test_the_error_is_named_and_not_the_shutdown_after_it(failure_of):
    assert failure_of("log.error('Port in use'); log.info('Shutdown complete')") == "Port in use"


def test_an_earlier_start_is_not_blamed(failure_of):
    failure_of("log.error('Port in use')")
    assert failure_of("raise OSError('Disk full')") == "OSError: Disk full"
    assert failure_of("pass") == "it logged nothing"
