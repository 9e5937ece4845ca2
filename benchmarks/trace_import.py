"""The peak memory of the command and of the service while a large generated file is imported.

python -m benchmarks.trace_import [--megabytes 500] [--shape jsonl|json|otlp|csv]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import psutil

from benchmarks.scratch import Scratch, scratch_home

_WORDS = "where is my order refund card please thanks delivery café 配送".split()  # noqa: SIM905
_SPANS_A_TRACE = 5
_START = 1_772_618_400


def steps(file: TextIO, size: int) -> Iterator[tuple[str, str, str | None, int, str]]:
    """Trace, span, parent, start and about 1 KB of text, until the file is large enough."""
    words, number = random.Random(0), 0
    while file.buffer.tell() < size:
        trace, place = divmod(number, _SPANS_A_TRACE)
        parent = f"{number - place + 1:016x}" if place else None
        text = " ".join(words.choices(_WORDS, k=150))
        number += 1
        yield f"{trace + 1:032x}", f"{number:016x}", parent, _START + trace, text


def write_rows(file: TextIO, before: str, rows: Iterator[Any], between: str, after: str) -> int:
    count = 0
    for count, row in enumerate(rows, 1):
        file.write((before if count == 1 else between) + json.dumps(row, ensure_ascii=False))
    file.write(after)
    return count


def observations(file: TextIO, size: int) -> Iterator[dict[str, Any]]:
    for trace, span, parent, start, text in steps(file, size):
        times = {
            name: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start + later))
            for later, name in enumerate(("startTime", "endTime"))
        }
        ids = {"id": span, "traceId": trace, "parentObservationId": parent}
        yield {**ids, **times, "type": "GENERATION", "input": text, "totalCost": 0.001}


def write_jsonl(file: TextIO, size: int) -> int:
    return write_rows(file, "", observations(file, size), "\n", "\n")


def write_json(file: TextIO, size: int) -> int:
    """One object, in one line."""
    return write_rows(file, '{"observations":[', observations(file, size), ",", '],"scores":[]}')


def write_otlp(file: TextIO, size: int) -> int:
    """One request, whose resource comes after its spans."""
    spans = (
        {
            **{"traceId": trace, "spanId": span, "parentSpanId": parent, "name": "step"},
            **{"startTimeUnixNano": f"{start}000000000", "endTimeUnixNano": f"{start}500000000"},
            "attributes": [{"key": "input.value", "value": {"stringValue": text}}],
        }
        for trace, span, parent, start, text in steps(file, size)
    )
    resource = json.dumps({"attributes": [{"key": "service.name", "value": {"stringValue": "a"}}]})
    before, after = (
        '{"resourceSpans":[{"scopeSpans":[{"spans":[',
        f']}}],"resource":{resource}}}]}}',
    )
    return write_rows(file, before, spans, ",", after)


def write_csv(file: TextIO, size: int) -> int:
    writer, count = csv.writer(file), 0
    writer.writerow(("trace_id", "timestamp", "input", "latency_ms", "status"))
    for _, span, _, start, text in steps(file, size):
        writer.writerow((span, start, text, 250, "ok"))
        count += 1
    return count


WRITERS: dict[str, Callable[[TextIO, int], int]] = {
    "jsonl": write_jsonl,
    "json": write_json,
    "otlp": write_otlp,
    "csv": write_csv,
}


def measure(scratch: Scratch, shape: str, megabytes: int) -> None:
    path = scratch.folder / "traces"
    with path.open("w", encoding="utf-8", newline="") as file:
        written = WRITERS[shape](file, megabytes * 10**6)
    pids = {process["name"]: process["pid"] for process in scratch.json("up")["processes"]}
    web, started = psutil.Process(pids["web"]), time.monotonic()
    idle = peak = web.memory_info().rss
    command = subprocess.Popen(
        [Path(sys.executable).with_name("ratchet"), "traces", "import", path, "--json"],
        env={**os.environ, "RATCHET_HOME": str(scratch.home)},
        stdout=subprocess.PIPE,
    )
    # The kernel keeps the command's peak. The service lives on, so its own is sampled.
    while not (ended := os.wait4(command.pid, os.WNOHANG))[0]:
        peak = max(peak, web.memory_info().rss)
        time.sleep(0.02)
    seconds, reply = time.monotonic() - started, command.communicate()[0]
    if ended[1] or json.loads(reply)["stored"] != written:
        sys.exit(f"{written:,} spans were written, but the import gave: {reply.decode()}")
    command_peak = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{shape}: {path.stat().st_size / 1e6:,.0f} MB, {written:,} spans in {seconds:.0f} s. "
        f"Peak memory: command {command_peak / 1e6:.0f} MB, "
        f"service {peak / 1e6:.0f} MB (idle {idle / 1e6:.0f} MB)."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--shape", choices=WRITERS, action="append")
    options = parser.parse_args()
    for shape in options.shape or WRITERS:
        with scratch_home() as scratch:
            measure(scratch, shape, options.megabytes)


if __name__ == "__main__":
    main()
