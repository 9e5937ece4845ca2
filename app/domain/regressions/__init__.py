"""The checks that Fix froze, which guard all later work on an agent."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
