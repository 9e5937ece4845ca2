"""Reads JSON, tables, numbers and times as people save them, from files of any size."""
