"""The programs that run a check in the project's own Python or Node."""
