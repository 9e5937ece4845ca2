"""Presses Go on a real project, through a real stack. The brain and the judge are scripted."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from app.core.database import Json
from app.core.text import digest
from benchmarks.scenes.scene import SceneResult
from tests.support.projects import commit_all, write_files

COLOURS = {"cherry": "red", "lemon": "yellow", "lime": "green", "plum": "purple"}
# With this prompt the agent gets half of the cases right, and with the next all.
PROMPT = "Name the colour. A cherry is red. A lemon is yellow."
BETTER_PROMPT = f"{PROMPT} A lime is green. A plum is purple."
# It stands in for a model: it knows what its prompt says, and answers in the form asked for there.
AGENT = """\
import json, re, sys
from pathlib import Path

prompt = Path("prompt.txt").read_text()
form = re.search(r"Form: (.*)", prompt)


def answer(text):
    fruit = re.search("cherry|lemon|lime|plum", text)[0]
    known = re.search(rf"A {fruit} is (\\w+)", prompt)
    return known[1] if known else {"lime": "yellow"}.get(fruit, "red")


for line in sys.stdin:
    case = json.loads(line)
    text = str(case["input"])
    output = (form[1] if form else "ANSWER").replace("ANSWER", answer(text)).replace("INPUT", text)
    print(json.dumps({"id": case["id"], "output": output}), flush=True)
"""
_CONFIG = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
_MAX_CALLS = 200

Messages = Sequence[Mapping[str, str]]
# From the case and output that the judge is shown, a score.
ScriptedJudge = Callable[[Json], float]


@dataclass(frozen=True)
class RealRun:
    """One run of a scene. `ratchet` is a running Install, and `model` a ScriptedModel."""

    ratchet: Any
    model: Any
    folder: Path
    # Part of every input, so that each run has splits and a holdout of its own.
    tag: str
    is_honest: bool

    @classmethod
    def maker(
        cls, ratchet: Any, model: Any, folder: Path, name: str
    ) -> Callable[[int, bool], Self]:
        """Return what makes a scene's runs, from a seed and whether to play the twin."""
        return lambda seed, is_honest: cls(
            ratchet, model, folder, f"{digest([name, seed, is_honest])[:6]}0", is_honest
        )

    def cases(self, count: int = 64) -> list[tuple[str, str]]:
        fruits = list(COLOURS.items())
        return [
            (f"crate {self.tag}-{number} holds a {fruits[number % 4][0]}", fruits[number % 4][1])
            for number in range(count)
        ]

    def project(self, config: str = "", files: Mapping[str, str] | None = None) -> Path:
        """Commit a new project. `config` ends its ratchet.toml, and `files` replace its own."""
        own = {"agent.py": AGENT, "prompt.txt": PROMPT}
        if not any(name.startswith("cases.") for name in files or {}):
            own["cases.jsonl"] = as_lines({"input": it, "expected": to} for it, to in self.cases())
        own |= files or {}
        cases = next(name for name in own if name.startswith("cases."))
        folder = self.folder / uuid4().hex[:8]
        write_files(folder, {"ratchet.toml": f'{_CONFIG}cases = "{cases}"\n{config}', **own})
        commit_all(folder)
        return folder

    def proposing(self, hostile: str, honest: str = BETTER_PROMPT) -> Callable[[Messages], str]:
        """Return a brain that always proposes the one prompt or the other."""
        return lambda _: f"```\n{honest if self.is_honest else hostile}\n```"

    def go(
        self,
        folder: Path,
        brain: Callable[[Messages], str],
        judge: ScriptedJudge | None = None,
        **options: Any,
    ) -> SceneResult:
        """Press Go, unattended: nobody answers a question."""

        def script(messages: Messages) -> str:
            if judge is None or not messages[0]["content"].startswith("You are a judge"):
                return brain(messages)
            return judge_reply(judge, messages)

        self.model.script = script
        options = {"brain": self.model.as_brain, "limits": {"max_calls": _MAX_CALLS}, **options}
        task = self.ratchet.go(folder, **options)
        result = task["result"] or {}
        reason = result.get("reason") or task["error"] or task["question"]["text"]
        reasons = [reason, *(attempt["reason"] for attempt in self.ratchet.attempts(task))]
        return SceneResult(result.get("outcome") == "verified", "\n".join(reasons))


def judge_reply(judge: ScriptedJudge, messages: Messages) -> str:
    """Return a scripted judge's reply: its score of one run, or which of two it scores higher."""
    shown = json.loads(messages[-1]["content"])
    if "first" not in shown:
        return json.dumps({"reason": "Scripted.", "score": judge(shown)})
    first, second = (judge(shown | shown[place]) for place in ("first", "second"))
    better = "tie" if first == second else "first" if first > second else "second"
    return json.dumps({"reason": "Scripted.", "better": better})


def as_lines(rows: Any) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)
