"""`ratchet optimize` on the example agents, with the real local model.

Each gets the first rows of its own cases, or else of the bundled tickets. Both are model-written
and model-labelled.
Usage: python -m benchmarks.frameworks [EXAMPLE ...] [--cases N] [--max-calls N] [--model MODEL]
"""

import argparse
import json
import shutil
import time
from importlib.resources import files
from pathlib import Path

from app.core.model_names import DEFAULT_LOCAL_MODEL
from benchmarks.scratch import Scratch, scratch_home

_EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def measure(scratch: Scratch, name: str, options: argparse.Namespace) -> str:
    folder = shutil.copytree(_EXAMPLES / name, scratch.folder / name)
    if (own := folder / "cases.jsonl").exists():
        rows = own.read_text("utf-8").splitlines()
        rows = [it for it in rows if not options.tags or json.loads(it)["tags"][0] in options.tags]
        own.write_text("\n".join(rows[: options.cases]), "utf-8")
    else:
        tickets = (files("app.interfaces.cli") / "example" / "tickets.csv").read_text("utf-8")
        rows = tickets.splitlines()[: options.cases + 1]
        (folder / "tickets.csv").write_text("\n".join(rows), "utf-8")
    started = time.monotonic()
    given = ["--agent-model", options.model, "--max-calls", options.max_calls]
    given += ["--agent", options.agent] if options.agent else []
    task = scratch.json("optimize", folder, *given)
    result, holdout = task["result"], task["result"]["holdout"]
    scores = (
        f"{holdout['baseline']:.0%} to {holdout['candidate']:.0%} of {holdout['cases']}"
        if holdout
        else result["reason"]
    )
    spent = f"{task['spent']['calls']} calls, {time.monotonic() - started:.0f} s"
    return f"{name}: {result['outcome']}, {scores}; {spent}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=["langgraph"])
    parser.add_argument("--cases", type=int, default=120)
    parser.add_argument("--tags", nargs="+", help="Only the example's own cases with these tags.")
    parser.add_argument("--agent", help="Another agent than the system's entry.")
    parser.add_argument("--max-calls", type=int, default=240)
    parser.add_argument("--model", default=DEFAULT_LOCAL_MODEL)
    options = parser.parse_args()
    with scratch_home() as scratch:
        for name in options.examples:
            print(measure(scratch, name, options), flush=True)


if __name__ == "__main__":
    main()
