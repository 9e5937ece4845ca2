"""Confines evaluated code with the best sandbox that the system offers."""
