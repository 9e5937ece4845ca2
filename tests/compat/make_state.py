"""Makes the stored state of this version. Run this module before each release."""

import gzip
import json
import shutil
import sys
import tarfile
import tempfile
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import click
import psycopg
from sqlalchemy import func, insert, select

from app.core.database import transaction
from app.domain.tasks.models import BatchCall, BatchRow, Task
from app.domain.traces.models import Rereading, Trace
from app.migrations.tables import metadata
from app.stack.database import database_url
from tests.compat.answers import gather
from tests.compat.machine_marks import marks_of_this_machine
from tests.compat.opening import ANSWERS, BACKUP, FILES, NOTES, STATES, environment, opened
from tests.compat.scenario import Scenario
from tests.support.fake_providers.langsmith import FakeLangSmith
from tests.support.fake_receivers import FakeReceivers
from tests.support.installs import Install
from tests.support.projects import write_files
from tests.support.scripted_model import ScriptedModel

MAKE = "python -m tests.compat.make_state"
_KEYS = {"loop.key": "the-admin-key-of-this-test\n", "secret.key": "the-secret-key-of-this-test\n"}
# A task's history names its worker's host.
_NEUTRAL_HOST = {"sitecustomize.py": "import socket\nsocket.gethostname = lambda: 'a-host'\n"}
# The tracebacks of failing agents name the standard library's folder.
_NEUTRAL_TRACEBACKS = (
    "UPDATE task_steps SET result = replace(result::text, %s, '/python/lib/')::json",
    "UPDATE task_calls SET response = replace(response::text, %s, '/python/lib/')::json",
)
_OF_A_REPOSITORY = ("HEAD", "config", "objects", "refs", "packed-refs", "info/attributes")
# Only a failed write leaves a lesson pending.
_REFUSE_LESSONS = "ALTER TABLE lesson_versions ADD CONSTRAINT refused CHECK (false) NOT VALID"
_ALLOW_LESSONS = "ALTER TABLE lesson_versions DROP CONSTRAINT refused"


def this_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    return project["project"]["version"]


@click.command()
@click.option("--start-over", is_flag=True, help="Replace it. Only if the version is unreleased.")
def make(start_over):
    """Run a real install through the scenario, and store it in states/VERSION."""
    target = STATES / this_version()
    if target.exists() and not start_over:
        raise click.ClickException(f"{target} exists, and a release's state is never rewritten.")
    # Its name is stored, so it must not lie under a TMPDIR that tells of this machine.
    with tempfile.TemporaryDirectory(prefix="ratchet-state-", dir="/tmp") as folder:
        state = _make_in(Path(folder).resolve())
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(state, target, copy_function=shutil.copyfile)
    size = sum(path.stat().st_size for path in target.iterdir())
    click.echo(f"Wrote {target}, {size // 1000} KB.")


def _make_in(root):
    (state := root / "state").mkdir()
    install = Install(
        write_files(root / "home", _KEYS),
        PYTHONPATH=str(write_files(root / "site", _NEUTRAL_HOST)),
        CYCLE_ENABLED="false",
        RATCHET_MODEL_PRICES="scripted=1/1",
    )
    try:
        notes = _live(install, root)
        with environment(install.env), database_url() as url:
            with environment(install.env | {"RATCHET_DATABASE_URL": url}):
                _add_work_under_way(notes["interrupted"])
            notes["rows"] = _finish_tables(url)
        install.json("backup", state / BACKUP)
        _pack(root, state / FILES)
        notes |= {"root": str(root), "made_at": datetime.now(UTC).isoformat()}
        (state / NOTES).write_text(json.dumps(notes, indent=1) + "\n")
        with environment(install.env), database_url() as url:
            _record_answers(state, url, root / "opened")
    finally:
        install.remove()
    return state


def _live(install, root):
    with (
        closing(ScriptedModel()) as model,
        closing(FakeLangSmith()) as provider,
        FakeReceivers() as receivers,
    ):
        scenario = Scenario(install.up(), root, model, provider, receivers)
        scenario.play()
        install.sql(_REFUSE_LESSONS)
        scenario.reject_a_proposal()
        install.run("down")
    scenario.hold.unlink()
    return scenario.notes


def _add_work_under_way(task_id):
    """A backup can catch these rows, but they last too briefly for a scenario to leave them.

    One is a call that another worker holds. The other marks traces that an upgrade reads again.
    """
    with transaction() as session:
        task = Task.get(session, task_id)
        session.add(batch := BatchRow(id=uuid4(), task_id=task.id, token=task.token))
        session.flush()
        session.add(BatchCall(batch_id=batch.id, number=0, request={}))
        newest = select(Trace.project_id, func.max(Trace.key)).group_by(Trace.project_id)
        session.execute(insert(Rereading).from_select(["project_id", "through_key"], newest))


def _finish_tables(url):
    """Returns the number of rows in each. A backup leaves out the pulses of living workers."""
    with psycopg.connect(url) as connection:
        connection.execute(_ALLOW_LESSONS)
        for statement in _NEUTRAL_TRACEBACKS:
            connection.execute(statement, [f"{sys.base_prefix}/lib/"])
        rows = {
            name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0]
            for name in sorted(metadata().tables.keys() - {"pulses"})
        }
    if empty := [name for name, count in rows.items() if not count]:
        raise click.ClickException(f"The scenario leaves no row in {empty}. Extend it.")
    return rows


def _pack(root, target):
    def anonymous(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    repositories = [*root.glob("projects/*/.git"), *root.glob("home/mirrors/*.git")]
    paths = [root / "home" / name for name in _KEYS]
    paths += [each / part for each in sorted(repositories) for part in _OF_A_REPOSITORY]
    with tarfile.open(target, "w:gz") as archive:
        for path in filter(Path.exists, paths):
            archive.add(path, path.relative_to(root), filter=anonymous)


def _record_answers(state, url, folder):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE opened")
    with opened(state, url.replace("/postgres?", "/opened?"), folder) as copy:
        answers = json.dumps(gather(copy), ensure_ascii=False, indent=0)
        (state / ANSWERS).write_bytes(gzip.compress(answers.encode(), mtime=0))
        if marks := marks_of_this_machine(state, folder):
            raise click.ClickException("The state tells of this machine:\n" + "\n".join(marks))


if __name__ == "__main__":
    make()
