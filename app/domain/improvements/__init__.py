"""Verifies finalists on the sealed holdout, and keeps the record."""
