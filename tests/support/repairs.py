"""A project with a bug in a tool, and scripted stand-ins for the brain and the editors."""

import json
import sys

from tests.support.projects import commit_all, write_files

BUG = "line_total fails for a price with a comma, such as 1,250.00."
TOOLS = """\
def line_total(price, quantity):
    return float(price.lstrip("$")) * quantity
"""
TESTS = """\
from tools import line_total

def test_a_dollar_sign_is_ignored():
    assert line_total("$2", 2) == 4

def test_that_has_failed_for_months():
    assert line_total("2", 2) == 5
"""
SHOP = {
    "agent.py": "from agents import Agent\nfrom tools import line_total\n\n"
    'shop = Agent(name="shop", instructions=f"Add up the order of {user}.", tools=[line_total])\n',
    "tools.py": TOOLS,
    "billing.py": "RATE = 1\n",
}


def shop_project(folder, files=None):
    """It has no ratchet.toml."""
    commit_all(write_files(folder, {**SHOP, **(files or {})}))
    return folder


def check(code, symptom, language="python", intermittent="no"):
    head = f"TITLE: The bug stays away\nSYMPTOM: {symptom}\nINTERMITTENT: {intermittent}"
    return f"{head}\n```{language}\n{code}```"


def python_check(
    fails='("1,250.00", 2500)',
    body="assert line_total(example[0], 2) == example[1], 'wrong total'",
    imports="from tools import line_total",
    symptom="could not convert",
    **options,
):
    code = f'{imports}\nWORKS = ("3", 6)\nFAILS = {fails}\n\ndef check(example):\n    {body}\n'
    return check(code, symptom, **options)


def edit(path, old, new, summary="change it"):
    block = f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"
    return f"SUMMARY: {summary}\nFILE: {path}\n{block}\n"


def whole(path, text):
    return f"FILE: {path}\n<<<<<<< WHOLE\n{text}\n>>>>>>> WHOLE\n"


REPAIR = edit("tools.py", '.lstrip("$")', '.lstrip("$").replace(",", "")', "drop commas")


class ScriptedFixer:
    """Gives each kind of reply in turn, and the last one from then on."""

    def __init__(self, model, checks=(), edits=(REPAIR,), reviews=("NO OBJECTION",)):
        self._replies = {
            "Write a regression check": checks or [python_check()],
            "Is that failure the reported bug?": ["NO OBJECTION"],
            "<diff>": reviews,
            "<<<<<<< SEARCH": edits,
        }
        self._asked = {mark: [] for mark in self._replies}
        self.check_prompts, _, self.review_prompts, self.edit_prompts = self._asked.values()
        model.script = self._answer

    def _answer(self, messages):
        prompt = messages[-1]["content"]
        for mark, replies in self._replies.items():
            if mark in prompt:
                self._asked[mark].append(prompt)
                return replies[min(len(self._asked[mark]), len(replies)) - 1]
        return ""


def run_fix(install, model, agent, **body):
    """The finished task, and its attempts."""
    body = {"brain": model.as_brain, **(body or {"description": BUG})}
    task = install.finish(install.post(f"/api/agents/{agent['id']}/fix", body))
    assert (task["state"], task["error"]) == ("succeeded", None)
    return task, install.get(f"/api/tasks/{task['id']}/attempts")["items"]


def scripted_editor(folder, name, action, *events):
    """A stand-in for `claude` or `codex`. It logs each run, does `action` and prints the events."""
    log = folder / f"{name}.log"
    script = f"""#!{sys.executable}
import json, os, sys, time
from pathlib import Path
files = {{str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}}
seen = dict(arguments=sys.argv[1:], prompt=sys.stdin.read(), env=dict(os.environ), files=files)
with open({str(log)!r}, "a") as log:
    print(json.dumps(seen), file=log)
run = len(open(log.name).readlines())
{action}
for event in {list(events)!r}:
    print(json.dumps(event))
"""
    write_files(folder, {name: script})
    (folder / name).chmod(0o755)
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]
