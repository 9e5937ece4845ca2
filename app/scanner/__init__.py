"""Finds the agents in a project's files. It reads code and never runs it; start at `scan`."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
