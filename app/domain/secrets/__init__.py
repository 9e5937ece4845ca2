"""The credentials that Ratchet holds or knows of, and the masker that hides them."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
