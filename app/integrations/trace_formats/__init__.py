"""Traces as others write them, read into one neutral form."""
