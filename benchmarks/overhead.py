"""What Ratchet adds to each case, beside the same scripted, instant agent driven directly.

The whole `ratchet optimize` command is timed, so detection, import, worktrees and the test count.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.scratch import scratch_home

CASES = 2000
ROUNDS = 3
AGENT = """\
import json, sys
shown = "Output:" in open("prompt.txt").read()
for line in sys.stdin:
    case = json.loads(line)
    output = case["input"][-1] if shown else "0"
    print(json.dumps({"id": case["id"], "output": output}), flush=True)
"""
CONFIG = '[agents.echo]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\ncases = "cases.csv"\n'


def write_project(folder: Path) -> None:
    folder.mkdir()
    rows = "".join(f"number {index},{index % 10}\n" for index in range(CASES))
    (folder / "cases.csv").write_text("input,expected\n" + rows)
    (folder / "prompt.txt").write_text("Say the last digit.")
    (folder / "agent.py").write_text(AGENT)
    (folder / "ratchet.toml").write_text(CONFIG)


def bare_seconds(folder: Path, calls: int) -> float:
    started = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "agent.py"], cwd=folder, stdin=pipe, stdout=pipe, bufsize=0
    ) as agent:
        assert agent.stdin
        assert agent.stdout
        for index in range(calls):
            agent.stdin.write(
                json.dumps({"id": index, "input": f"number {index}"}).encode() + b"\n"
            )
            json.loads(agent.stdout.readline())
    return time.perf_counter() - started


def main() -> None:
    added = []
    with scratch_home() as scratch:
        scratch.ratchet("up")
        for number in range(ROUNDS):
            folder = scratch.folder / f"project-{number}"
            write_project(folder)
            started = time.perf_counter()
            calls = scratch.json("optimize", folder, "--max-calls", 6000)["spent"]["calls"]
            whole, bare = time.perf_counter() - started, bare_seconds(folder, calls)
            added.append(1000 * (whole - bare) / calls)
            print(
                f"{calls} calls: {whole:.2f} s in Ratchet, {bare:.2f} s bare ({whole / bare:.0f}x)"
            )
    print(f"Ratchet adds {median(added):.1f} ms a case (target: at most 10)")


if __name__ == "__main__":
    main()
