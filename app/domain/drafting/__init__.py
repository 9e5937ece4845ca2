"""Prepares an agent's evaluator, and drafts the parts that ratchet.toml leaves out."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
