"""`ratchet optimize` with the real local model, on a CSV of `text,label` rows.

The agent is the bundled router, given the file's labels. Usage: python -m benchmarks.routing FILE
"""

import csv
import json
import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from benchmarks.scratch import scratch_home


def write_router(folder: Path, labels: list[str]) -> None:
    shutil.copytree(str(files("app.interfaces.cli") / "example"), folder)
    router, prompt = folder / "router.py", folder / "prompts" / "router.json"
    router.write_text(re.sub("(?m)^QUEUES = .*", f"QUEUES = {labels}", router.read_text()))
    messages = json.loads(prompt.read_text())
    messages[0]["content"] = (
        f"You route support tickets. Classify each ticket as one of: {', '.join(labels)}. "
        "Reply with the category only."
    )
    prompt.write_text(json.dumps(messages, indent=2))


def main(cases: Path) -> None:
    with cases.open(encoding="utf-8", newline="") as file:
        labels = sorted({row["label"] for row in csv.DictReader(file)})
    with scratch_home() as scratch:
        write_router(scratch.folder / "router", labels)
        print(scratch.ratchet("optimize", scratch.folder / "router", "--cases", cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
