"""Opens a stored state in this process. No worker runs, so nothing changes or calls out."""

import gzip
import json
import os
import tarfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from unittest import mock

import httpx
from sqlalchemy import text

from app.core import clock
from app.core.database import engine, transaction
from app.core.settings import settings
from app.interfaces.rest.application import create_app
from app.migrations import backups
from app.migrations.upgrade import upgrade
from tests.support.installs import Install
from tests.support.projects import git

STATES = Path(__file__).with_name("states")
BACKUP, FILES, NOTES, ANSWERS = "database.backup", "files.tar.gz", "notes.json", "answers.json.gz"


class Opened:
    def __init__(self, state, root):
        self.state, self.root = state, root
        self.notes = json.loads((state / NOTES).read_text())
        self._transport = httpx.WSGITransport(create_app())
        self.api = self.client((root / "home" / "loop.key").read_text().strip())

    def client(self, key):
        headers = {"X-Loop-Key": key}
        return httpx.Client(transport=self._transport, base_url="http://localhost", headers=headers)

    def answer(self, address):
        """As JSON or else as text, with the folders where they were when the state was made."""
        response = self.api.get(address)
        content = response.text.replace(str(self.root), self.notes["root"])
        is_json = response.headers["Content-Type"] == "application/json"
        return {"status": response.status_code, "body": json.loads(content) if is_json else content}

    def post(self, path, body=None):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def recorded_answers(self):
        return json.loads(gzip.decompress((self.state / ANSWERS).read_bytes()))


@contextmanager
def environment(variables):
    """Only these apply to the code in this process."""
    try:
        with mock.patch.dict(os.environ, variables, clear=True):
            _forget_settings()
            yield
    finally:
        _forget_settings()


@contextmanager
def opened(state, empty_database_url, root):
    """The clock stands at the moment when the state was made."""
    notes = json.loads((state / NOTES).read_text())
    with tarfile.open(state / FILES) as files:
        files.extractall(root, filter="data")
    for project in (root / "projects").iterdir():
        git(project, "reset", "--hard")
    variables = Install(root / "home").env | {
        "RATCHET_DATABASE_URL": empty_database_url,
        "RATCHET_REDIS_URL": f"unix://{root}/no-redis",
        "RATCHET_PUBLIC_URL": "http://localhost",
    }
    moment = datetime.fromisoformat(notes["made_at"])
    with environment(variables), mock.patch.object(clock, "now", return_value=moment):
        backups.require_restorable(state / BACKUP)
        backups.restore(empty_database_url, state / BACKUP)
        upgrade(empty_database_url)
        with transaction() as session:
            moved = text("UPDATE projects SET path = replace(path, :old, :new)")
            session.execute(moved, {"old": notes["root"], "new": str(root)})
        yield Opened(state, root)


def _forget_settings():
    if engine.cache_info().currsize:
        engine().dispose()
    engine.cache_clear()
    settings.cache_clear()
