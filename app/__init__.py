"""Ratchet: makes LLM agents better and proves it."""
