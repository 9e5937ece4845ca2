"""Alembic's entry point. `upgrade` hands it an open connection."""

from alembic import context

from app.migrations.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata())
with context.begin_transaction():
    context.run_migrations()
