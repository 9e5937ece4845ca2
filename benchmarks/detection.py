"""Scores the scanner against labelled repositories.

    python -m benchmarks.detection LABELS.json CHECKOUTS

CHECKOUTS holds each repository at its labelled commit, in a folder named OWNER+NAME, OWNER__NAME,
OWNER/NAME or NAME. A hit must be on a labelled line exactly, and each label is matched once.
"""

import argparse
import json
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from app.scanner.found import FoundAgent
from app.scanner.scanning import scan


@dataclass
class Score:
    labelled: int = 0
    found: int = 0
    false_hits: int = 0
    with_prompt: int = 0
    right_prompt: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"recall {_share(self.found, self.labelled)}, "
            f"precision {_share(self.found, self.found + self.false_hits)}, "
            f"prompt file {_share(self.right_prompt, self.with_prompt)}"
        )


def score(labels: list[dict[str, Any]], agents: list[FoundAgent]) -> tuple[Score, list[str]]:
    """Optional labels count neither way. The prompt file is that of the agent's first slot."""
    result, mistakes, unmatched = Score(), [], list(agents)
    for label in sorted(labels, key=lambda label: label["optional"]):
        sites = {(label["path"], line) for line in (label["line"], *label.get("alt_lines", []))}
        agent = next((each for each in unmatched if (each.path, each.line) in sites), None)
        if agent:
            unmatched.remove(agent)
        if label["optional"]:
            continue
        where, wanted = f"{label['path']}:{label['line']}", label["prompt_path"]
        first = agent.prompts[0].path if agent and agent.prompts else None
        result += Score(1, bool(agent), 0, bool(wanted), bool(wanted) and first == wanted)
        if not agent:
            mistakes.append(f"missed {where}")
        elif wanted and first != wanted:
            mistakes.append(f"prompt of {where} is in {wanted}, not {first}")
    result.false_hits = len(unmatched)
    return result, mistakes + [f"false hit {agent.path}:{agent.line}" for agent in unmatched]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("checkouts", type=Path)
    arguments, total = parser.parse_args(), Score()
    for repository in json.loads(arguments.labels.read_text())["repos"]:
        name = repository["repo"]
        spellings = (name.replace("/", "+"), name.replace("/", "__"), name, name.partition("/")[2])
        folders = [arguments.checkouts / each / repository["subdir"] for each in spellings]
        folder = next(filter(Path.is_dir, folders), None)
        if folder is None:
            parser.error(f"There is no checkout of {name}, such as {folders[0]}.")
        result, mistakes = score(repository["agents"], scan(folder).agents)
        print(f"{name}: {result}", *mistakes, sep="\n    ")
        total += result
    print(f"All: {total}")


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole}" + (f" ({part / whole:.1%})" if whole else "")


if __name__ == "__main__":
    main()
