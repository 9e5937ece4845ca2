"""Measurements. docs/benchmarks.md has the current figures."""
