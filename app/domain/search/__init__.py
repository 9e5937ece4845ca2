"""Proposes candidates and races them on validation cases. Never sees the holdout."""
