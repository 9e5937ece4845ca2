"""Messages, tool calls and usage, and their decoding from each provider's wire format."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
