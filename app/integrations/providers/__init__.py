"""Tracing services that Ratchet pulls from. Each is one file, and a row in `catalogue`."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
