"""Connections to trace providers, and what was pulled from them."""
