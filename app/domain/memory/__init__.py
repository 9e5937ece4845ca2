"""Lessons from earlier work, and each agent's own memory."""
