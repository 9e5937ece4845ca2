"""Reads what a project depends on from its manifests and lock files."""
