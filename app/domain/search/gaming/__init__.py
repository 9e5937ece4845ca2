"""Refuses code edits that would raise the measure without making the application better."""
