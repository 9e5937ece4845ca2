"""Makes one agent of two: one that is known from its code, and one that is known from traces."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
