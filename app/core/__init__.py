"""Settings, database, errors and the clock."""
