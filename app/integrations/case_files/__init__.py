"""Reads files of cases as people save them, and writes them."""
