"""A local model's start, and its calls with one prefix, with several, and beside busy loops.

With --checkout, another Ratchet serves the model too, and the two take turns call by call.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import click
import httpx

from app.core.processes import Processes
from app.integrations.brains import Endpoint
from app.integrations.local_models.launching import launch
from benchmarks.ingest_load import few_words

_INSTRUCTION = "Name the queue for the ticket. " * 8


@click.command(help=__doc__)
@click.option("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", show_default=True)
@click.option("--checkout", type=click.Path(exists=True), help="Another Ratchet to measure.")
@click.option("--calls", default=8, show_default=True, help="For each figure.")
def main(model: str, checkout: str | None, calls: int) -> None:
    chance, cores = random.Random(0), os.cpu_count() or 1
    # As in a search: the bare instruction, and two candidates that add examples to it.
    prefixes = [_INSTRUCTION, *(_INSTRUCTION + few_words(chance, 300) for _ in range(2))]
    with tempfile.TemporaryDirectory() as home, closing(Processes()) as processes:
        os.environ["RATCHET_HOME"] = home
        sides = {}
        for side, path in {"this": str(Path.cwd()), "other": checkout}.items():
            if path:
                with mock.patch.dict(os.environ, PYTHONPATH=path):
                    started = time.perf_counter()
                    sides[side] = launch(model, processes)
                    print(f"Start: {side} {time.perf_counter() - started:.2f} s", flush=True)
        _measure("A new prefix", sides, prefixes[1:], chance)
        _measure("Three prefixes in turn", sides, prefixes * 2, chance)
        _measure("One prefix", sides, prefixes[-1:] * calls, chance)
        loop = [sys.executable, "-c", "while True: pass"]
        for count in range(1, cores + 1):
            processes.start(loop, stdin=subprocess.DEVNULL)
            if count in (cores // 2, cores):
                time.sleep(1)
                label = f"One prefix, {count} of {cores} cores busy"
                _measure(label, sides, prefixes[-1:] * calls, chance)


def _measure(
    label: str, sides: dict[str, Endpoint], prefixes: list[str], chance: random.Random
) -> None:
    results: dict[str, list[tuple[float, int]]] = {side: [] for side in sides}
    for prefix in prefixes:
        ticket = few_words(chance, 16)
        for side, endpoint in sides.items():
            results[side].append(_call(endpoint, prefix, ticket))
    means = {side: map(statistics.mean, zip(*own, strict=True)) for side, own in results.items()}
    figures = (f"{side} {s:.2f} s ({n:.0f} tokens read)" for side, (s, n) in means.items())
    print(f"{label}: {', '.join(figures)}", flush=True)


def _call(endpoint: Endpoint, prefix: str, ticket: str) -> tuple[float, int]:
    """Return the seconds of a call that writes 4 tokens, and its prompt's tokens not cached."""
    messages = [{"role": "system", "content": prefix}, {"role": "user", "content": ticket}]
    body = {"messages": messages, "max_tokens": 4, "ignore_eos": True, "temperature": 0}
    key = {"Authorization": f"Bearer {endpoint.key}"}
    with httpx.Client(headers=key, trust_env=False, timeout=300) as client:
        started = time.perf_counter()
        reply = client.post(f"{endpoint.url}/chat/completions", json=body).raise_for_status()
        return time.perf_counter() - started, reply.json()["timings"]["prompt_n"]


if __name__ == "__main__":
    main()
