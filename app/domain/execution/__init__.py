"""Runs an agent on a case: its workspace, its runners and the gateway. Gives a rollout."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
