"""Times `ratchet scan` on 10,000 files against `ast.parse` over the same files.

    python -m benchmarks.scan [FOLDER]

Without a folder, the files are real modules of the installed libraries, and one in 50 is replaced
by a generated agent whose prompt is in another file.
"""

import argparse
import ast
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from app.scanner.codebase import is_test

_FILES = 10_000
_AGENT_EVERY = 50
_AGENT = """\
from agents import Agent
from .prompts import PROMPT

agent = Agent(name="agent {number}", instructions=PROMPT, model="gpt-5")
"""


def build(folder: Path) -> None:
    libraries = Path(sysconfig.get_path("purelib"))
    sources = [file for file in sorted(libraries.rglob("*.py")) if not is_test(str(file))]
    for number, source in zip(range(_FILES), cycle(sources)):
        package = folder / f"package_{number // _AGENT_EVERY}"
        package.mkdir(exist_ok=True)
        if number % _AGENT_EVERY == 0:
            (package / "agent.py").write_text(_AGENT.format(number=number))
        elif number % _AGENT_EVERY == 1:
            (package / "prompts.py").write_text(f'PROMPT = "You answer about topic {number}."\n')
        else:
            (package / f"module_{number}.py").write_bytes(source.read_bytes())


def measure(folder: Path) -> None:
    started = time.monotonic()
    command = [str(Path(sys.executable).with_name("ratchet")), "scan", str(folder), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        agents = json.load(process.stdout)["agents"]
        usage = os.wait4(process.pid, 0)[2]
    scanning, files = time.monotonic() - started, list(folder.rglob("*.py"))
    started = time.monotonic()
    for file in files:
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            ast.parse(file.read_bytes())
    parsing = time.monotonic() - started
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{len(files):,} Python files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB, "
        f"{len(agents)} agents: the scan takes {scanning:.1f} s and {megabytes:.0f} MB, which is "
        f"{scanning / parsing:.2f}x the {parsing:.1f} s of ast.parse (targets: under 1x and 300 MB)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    if folder := parser.parse_args().folder:
        measure(folder)
        return
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch))
        measure(Path(scratch))


if __name__ == "__main__":
    main()
