"""Verifies finalists on the sealed holdout, and keeps the record of improvements."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
