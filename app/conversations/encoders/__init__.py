"""Writes tool calls and their results in each provider's wire format."""
