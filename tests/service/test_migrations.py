import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.core.database import engine
from app.core.errors import Conflict
from app.migrations.tables import metadata
from app.migrations.upgrade import upgrade

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    with engine().connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata()) == []


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("CREATE TABLE invoices (id int)", "another application's tables"),
        ("CREATE TABLE alembic_version AS SELECT 'abc123' AS version_num", "another application"),
        ("CREATE TABLE alembic_version AS SELECT 'ratchet_9999' AS version_num", "newer Ratchet"),
    ],
)
def test_a_foreign_or_newer_database_is_refused_untouched(new_database, contents, message):
    url = new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(contents)
        with pytest.raises(Conflict, match=message):
            upgrade(url)
        assert len(connection.execute(TABLES).fetchall()) == 1


def test_up_says_why_it_refuses_a_database_and_leaves_nothing_running(new_install, new_database):
    url = new_database()
    install = new_install(RATCHET_DATABASE_URL=url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE invoices (id int)")
        assert "another application's tables" in install.refusal("up")
        assert len(connection.execute(TABLES).fetchall()) == 1
    assert install.processes() == []


def test_an_older_database_is_migrated_with_its_rows(new_database):
    url = new_database()
    upgrade(url, "ratchet_0001")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "INSERT INTO tasks (id, created_at, kind, workflow_version, queue, input, state, token,"
            " calls, brain_calls, seconds)"
            " VALUES (gen_random_uuid(), now(), 'detect', 1, 'short', '{}', 'queued', 0, 7, 0, 0)"
        )
        upgrade(url)
        assert connection.execute("SELECT calls, auto_resume FROM tasks").fetchall() == [(7, False)]
