"""Provisions and supervises the local processes."""
