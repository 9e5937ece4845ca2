"""Reads the files that people save: any encoding, JSON, CSV, and their numbers and times."""
