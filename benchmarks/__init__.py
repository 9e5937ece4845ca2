"""Measurements. docs/reference/benchmarks.md has the current figures."""
