"""Reads Python, notebooks, TypeScript and JavaScript into one small tree."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
