"""The durable task engine.

`lifecycle` submits and steers a task, `execution` runs it in a worker, and `run` gives its workflow
steps, paid calls and questions.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
