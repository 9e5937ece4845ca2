"""Python's collector, set for processes that load large libraries."""

import atexit
import gc


def collect_less_often(after_objects: int = 2000) -> None:
    """Make garbage collection skip what is loaded, and its slow sweep at exit.

    httpx leaves each request and its reply in a cycle, so a process that sends or fetches large
    ones must keep `after_objects` low.
    """
    gc.freeze()
    gc.set_threshold(after_objects)
    atexit.register(gc.freeze)
