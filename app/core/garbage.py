"""Python's collector, set for processes that load large libraries."""

import atexit
import gc


def collect_less_often(after_objects: int = 2000) -> None:
    """Spares what is loaded, and the sweep at exit, which takes half a second.

    httpx leaves each request and its reply in a cycle, so a process that sends or fetches large
    ones must keep the number low.
    """
    gc.freeze()
    gc.set_threshold(after_objects)
    atexit.register(gc.freeze)
