"""Runs users' programs."""
