"""Scripted agents and brains, and an in-memory stand-in for git, Postgres and subprocesses."""
