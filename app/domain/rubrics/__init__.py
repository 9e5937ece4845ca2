"""The versions of the rubric by which an agent's judge grades, and the reviews that tune it."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
