"""The database as a whole: Alembic migrations, backup and restore."""
