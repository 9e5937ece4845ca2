"""Lets the brain list, search and read a project's files, but never its cases or keys."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
