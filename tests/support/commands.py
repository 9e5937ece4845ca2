"""Runs commands in this process, against a running stack. A new process would take a second."""

import json

from click.testing import CliRunner

from app.core.errors import RatchetError
from app.core.settings import settings
from app.interfaces.cli.main import ratchet


class Commands:
    def __init__(self, install):
        self._service = {
            "RATCHET_URL": install.state["url"],
            "LOOP_KEY": install.api.headers["X-Loop-Key"],
            # Patches and drafts are saved there.
            "RATCHET_HOME": str(install.home),
            "RATCHET_MODEL": None,
            "NO_PROXY": "*",
        }

    def output(self, *arguments, **variables):
        finished = self.run(*arguments, **variables)
        assert finished.exit_code == 0, (finished.exception, finished.output)
        return finished.stdout

    def json(self, *arguments, **variables):
        return json.loads(self.output(*arguments, "--json", **variables))

    def doctor(self, **variables):
        """Its checks, whatever the exit code: other tests leave faults in a shared stack."""
        return json.loads(self.run("doctor", "--json", **variables).stdout)["checks"]

    def refusal(self, *arguments, **variables):
        error = self.run(*arguments, **variables).exception
        assert isinstance(error, RatchetError), error
        return str(error)

    def run(self, *arguments, **variables):
        settings.cache_clear()
        try:
            return CliRunner().invoke(ratchet, map(str, arguments), env=self._service | variables)
        finally:
            settings.cache_clear()
