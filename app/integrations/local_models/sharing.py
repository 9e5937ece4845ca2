"""Gives a local model fewer threads while other work is using the cores. It is for Linux.

The threads meet hundreds of times a token, and each time all wait for any that another process has
displaced. So on two busy cores, one thread is faster than two.
"""

import ctypes
import math
import os
import time
from importlib import import_module

import psutil

_SECONDS_A_LOOK = 0.5
# A core counts as taken from this share on, which is more than a search's own bookkeeping takes.
_TAKEN = 0.7
_LogCallback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
_WARNING_AND_ERROR = (3, 4)


def threads_to_use(cores: int, used_by_others: float, most: int) -> int:
    """Return one thread for each free core. On a full machine the model still claims half."""
    free = cores - math.floor(max(used_by_others, 0) + 1 - _TAKEN)
    return min(most, max(free, cores // 2, 1))


def share_cores(most_threads: int) -> None:
    """Fit the threads of this process's model to the other work. It never returns."""
    openmp = ctypes.CDLL("libgomp.so.1")
    llama = ctypes.CDLL(import_module("xllamacpp.xllamacpp").__file__)
    threads = most_threads

    # The server's number of threads is fixed. OpenMP can lower it, but only from the thread that
    # computes, and the log's callback is the one that llama.cpp calls there before each batch.
    def before_batch(level: int, text: bytes, _: object) -> None:
        openmp.GOMP_teams(1, threads)
        if level in _WARNING_AND_ERROR:
            os.write(2, text)

    callback = _LogCallback(before_batch)
    llama.llama_log_set(callback, None)
    cores = os.sched_getaffinity(0)
    while True:
        started, own_before = time.monotonic(), time.process_time()
        percents = psutil.cpu_percent(_SECONDS_A_LOOK, percpu=True)
        own = (time.process_time() - own_before) / (time.monotonic() - started)
        # A container may list only its own cores, under other numbers.
        if len(percents) > len(cores):
            percents = [it for core, it in enumerate(percents) if core in cores]
        threads = threads_to_use(len(cores), sum(percents) / 100 - own, most_threads)
