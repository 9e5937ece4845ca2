"""Python's collector, set for processes that load large libraries."""

import atexit
import gc


def collect_less_often() -> None:
    """A batch of spans is many short-lived objects, and the sweep at exit takes half a second."""
    gc.freeze()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
