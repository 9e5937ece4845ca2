"""Drafts a measurement for an agent that has none."""
