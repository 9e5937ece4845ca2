"""The stages of Go after its preparation: plan, search, verify and learn."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
