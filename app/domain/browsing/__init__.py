"""Lets the brain list, search and read a project's files, but never its cases or keys."""
