"""The outside world: models, git, subprocesses and file formats. No tables."""
