"""The approval loop: health, cycles, proposals and a person's decision."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
