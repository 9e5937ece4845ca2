"""Reproduces a failure, and verifies a repair against it."""
