"""Reads Python, notebooks, TypeScript and JavaScript into one small tree."""
