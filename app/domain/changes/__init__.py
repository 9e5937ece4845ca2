"""Proposes, gates, records and compares a change of an agent.

Go, Fix, `ratchet eval` and the approval loop all use it.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
