"""The web admin. Its pages call operations, and hold no rules."""
