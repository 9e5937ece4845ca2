"""Tracing services that Ratchet pulls from. Each is one file, and a row in `catalogue`."""
