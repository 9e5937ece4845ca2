"""Small projects with a scripted agent, which stands in for a model in tests."""

import json
import os
import subprocess
import textwrap
from collections import Counter
from pathlib import Path

from tests.support.installs import wait_until

COLOURS = {"cherry": "red", "lemon": "yellow", "lime": "green", "plum": "purple"}
PROMPT = "Name the colour of the fruit.\n"
RULES = "Name the colour. " + " ".join(
    f"A {fruit} is {colour}." for fruit, colour in COLOURS.items()
)
# Every call takes time, and these are enough to verify a gain.
FEW_CASES = 50

AGENT = """\
import json, os, re, sys, time
from pathlib import Path

prompt = Path("prompt.txt").read_text()

def answer(text):
    # It knows a fruit's colour when the prompt names a colour after that fruit.
    known = re.search(text.split()[-1] + r"\\W+(?:is|Output:) (\\w+)", prompt)
    return known.group(1) if known else "red"

for line in sys.stdin:
    case = json.loads(line)
    text, reply = case["input"], {"id": case["id"]}
    with open(CALLS, "a") as calls:
        calls.write(json.dumps([prompt, text]) + "\\n")
    reply["output"] = answer(text)
TWIST
    print(json.dumps(reply))
"""


def fruit_cases(count):
    fruits = list(COLOURS)
    return [
        (f"crate {index:04} holds a fresh {fruits[index % 4]}", COLOURS[fruits[index % 4]])
        for index in range(count)
    ]


def as_csv(cases):
    return "input,expected\n" + "".join(f"{text},{colour}\n" for text, colour in cases)


def git(folder, *arguments):
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Change")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def fruit_project(folder, twist="", cases=120, config="", files=None, commit=True, log=True):
    """`twist` is code that runs before each reply, and may change `reply`.

    In a sandbox the agent cannot `log` its calls beside the project.
    """
    agent = AGENT.replace("CALLS", repr(str(_call_log(folder)) if log else os.devnull))
    toml = (
        '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\ncases = "cases.csv"\n'
    )
    write_files(
        folder,
        {
            "agent.py": agent.replace("TWIST", textwrap.indent(textwrap.dedent(twist), "    ")),
            "prompt.txt": PROMPT,
            "cases.csv": as_csv(fruit_cases(cases)),
            "ratchet.toml": toml + config,
            **(files or {}),
        },
    )
    if commit:
        commit_all(folder)
    return folder


def calls_made(folder):
    """Each (prompt, input) that the agent was asked, as the agent itself counted them."""
    log = _call_log(folder)
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [tuple(json.loads(line)) for line in lines]


def _call_log(folder):
    return Path(f"{folder}.calls")


class HeldProject:
    """Its agent waits at the 32nd call, in the middle of the search, until it is released."""

    HELD_AT = 32

    def __init__(self, folder, **options):
        self.folder = folder
        self._release = Path(f"{folder}.release")
        twist = f"""
        if len(open(calls.name).readlines()) == {self.HELD_AT}:
            while not Path({str(self._release)!r}).exists():
                time.sleep(0.02)
        """
        fruit_project(folder, twist, FEW_CASES, **options)

    def wait_until_held(self):
        wait_until(lambda: len(calls_made(self.folder)) == self.HELD_AT)

    def release(self):
        self._release.touch()

    def assert_verified_and_repeated_only_the_call_in_flight(self, task, repeats=1):
        assert (task["state"], task["error"]) == ("succeeded", None)
        assert task["result"]["outcome"] == "verified"
        calls = calls_made(self.folder)
        in_flight = calls[self.HELD_AT - 1]
        # Before freezing, the first three cases are each asked twice, to look for noise.
        probes = Counter(calls[:6:2])
        assert Counter(calls) - Counter(set(calls)) == probes + Counter({in_flight: repeats})


ASKING_AGENT = """
import json, os, socket, time, urllib.request
def ask(text, model="gpt-4.1"):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    request = urllib.request.Request(URL + "/chat/completions", json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
answer = ask
"""


def waiting_project(folder, provider, cases, concurrency):
    """An agent that passes each case to a SlowProvider, and is always right."""
    agent = f"URL = {provider.url!r}\n{ASKING_AGENT}"
    agent += "answer = lambda text: open('prompt.txt').read()[:0] + ask(text)"
    table = f'callable = "agent:answer"\nprompts = ["prompt.txt"]\nconcurrency = {concurrency}'
    rows = "".join(f"number {index},{index}\n" for index in range(cases))
    files = {
        "agent.py": agent,
        "prompt.txt": "Say the number.",
        "cases.csv": "input,expected\n" + rows,
        "ratchet.toml": f'[agents.bot]\ncases = "cases.csv"\nscorer = "exact"\n{table}\n',
    }
    write_files(folder, files)
    return folder
