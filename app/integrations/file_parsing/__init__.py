"""Reads the files that people save: any encoding, JSON, CSV, and their numbers and times."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
