"""Imports public exports, and checks each trace against figures worked out from the raw file.

    python -m benchmarks.public_traces FOLDER

The folder holds Langfuse downloads (langfuse-*.json) and LangSmith post and patch records
(langsmith-*.jsonl). The expected figures use none of Ratchet's code.
"""

import json
import math
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.scratch import scratch_home


@dataclass(frozen=True)
class Step:
    parent: str | None
    start: str
    end: str | None
    cost: float | None


@dataclass(frozen=True)
class Raw:
    trace_id: str
    steps: dict[str, Step]
    # What the provider says of the whole trace.
    seconds: float | None = None
    total_cost: float | None = None


def read_langfuse(path: Path) -> Raw:
    download = json.loads(path.read_bytes())
    steps = {
        row["id"]: Step(
            row["parentObservationId"], row["startTime"], row["endTime"], row["totalCost"]
        )
        for row in download["observations"]
    }
    trace = download["trace"]
    return Raw(trace["id"], steps, trace["latency"], trace.get("totalCost"))


def read_langsmith(path: Path) -> Raw:
    runs: dict[str, dict[str, Any]] = {}
    for record in map(json.loads, path.read_bytes().splitlines()):
        runs.setdefault(record["id"], {}).update(record)
    steps = {
        name: Step(run["parent_run_id"], run["start_time"], run["end_time"], run.get("total_cost"))
        for name, run in runs.items()
    }
    [trace_id] = {run["trace_id"] for run in runs.values()}
    return Raw(trace_id, steps)


def expected(raw: Raw) -> dict[str, float | None]:
    tops = [step for step in raw.steps.values() if step.parent is None]
    seconds, cost = raw.seconds, None
    # With several parentless steps, the provider's trace is their root.
    if len(tops) == 1 and tops[0].end:
        elapsed = datetime.fromisoformat(tops[0].end) - datetime.fromisoformat(tops[0].start)
        seconds, cost = elapsed.total_seconds(), tops[0].cost
    priced = {name: step.cost for name, step in raw.steps.items() if step.cost}
    above_priced = set()
    for name in priced:
        step = raw.steps[name]
        while step.parent:
            above_priced.add(step.parent)
            step = raw.steps[step.parent]
    innermost = [price for name, price in priced.items() if name not in above_priced]
    return {
        "span_count": len(raw.steps) + (len(tops) > 1),
        "latency_ms": seconds and seconds * 1000,
        "cost_usd": cost or (raw.total_cost if len(innermost) == len(priced) else None),
        "model_cost_usd": sum(innermost) if innermost else None,
    }


def main(folder: Path) -> int:
    files = [(path, read_langfuse(path)) for path in sorted(folder.glob("langfuse-*.json"))]
    files += [(path, read_langsmith(path)) for path in sorted(folder.glob("langsmith-*.jsonl"))]
    right = 0
    with scratch_home() as scratch:
        for path, raw in files:
            first, second = (scratch.json("traces", "import", path) for _ in range(2))
            trace, figures = scratch.json("traces", "show", raw.trace_id), expected(raw)
            faults = [
                f"{name} should be {value}"
                for name, value in figures.items()
                if not _same(trace[name], value)
            ]
            if first["rejected"] or second["stored"] or not trace["complete"]:
                faults.append("it should import whole, and only once")
            right += not faults
            print(path.name, {name: trace[name] for name in figures}, *faults)
    print(f"{right} of {len(files)} files are right.")
    return int(not files or right < len(files))


def _same(one: float | None, other: float | None) -> bool:
    return one is other if one is None or other is None else math.isclose(one, other)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
