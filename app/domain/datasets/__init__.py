"""Cases, their splits and sealing, and cases made from traces or by the brain."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
