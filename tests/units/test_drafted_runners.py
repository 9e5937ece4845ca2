"""Drafted runners, on agents of each shape. The agents answer by rule, and call no model."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from app.domain.drafting.runners import known_runner
from app.domain.drafting.subject import Subject
from app.integrations.runners import callable_host
from tests.support.examples import path_with_node
from tests.support.projects import write_files

GRAPHS = """
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph

def reply(state):
    return {"messages": [("ai", f"{len(state['messages'])} {state['messages'][-1].content}")]}

chat = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile(InMemorySaver())

class Research(TypedDict):
    notes: str
    question: str
    answer: str

async def think(state):
    return {"answer": f"1 {state['question']}"}

def build():
    graph = StateGraph(Research).add_sequence([think, ("log", lambda _: {"notes": "done"})])
    return graph.set_entry_point("think")
"""
METHOD = "class Bot:\n    async def ask(self, text, times=1):\n        return f'{times} {text}'"
RELATIVE = "from .words import ONE\ndef ask(text):\n    return f'{ONE} {text}'"
CLASS = "class Bot { one = 1; async ask(text) { return `${this.one} ${text}`; } }"
COMMON_JS = "const ask = (text) => `1 ${text}`;\nif (require.main === module) throw Error('ran');"
# The framework, the agent's file and its code, and where the agent stands in it.
SHAPES = {
    "graph with a checkpointer": ("langgraph", "graphs.py", GRAPHS, "chat"),
    "graph from a function": ("langgraph", "graphs.py", GRAPHS, "build.graph"),
    "async method": ("openai-sdk", "my bots/bot-1.py", METHOD, "Bot.ask"),
    "package without __init__": ("litellm", "src/shop/bot.py", RELATIVE, "ask"),
    "unexported class": ("openai-sdk", "lib/bot.mjs", CLASS, "Bot.ask"),
    "CommonJS": ("openai-sdk", "bot.cjs", COMMON_JS, "ask"),
}


def replies(folder, framework, path, code, anchor, inputs):
    files = {path: code, "src/shop/words.py": "ONE = 1"}
    source = SimpleNamespace(paths=list(files), read=lambda name: files.get(name, "").encode())
    runner = known_runner(Subject("bot", framework, path, anchor, [], [path], [], None), source)
    write_files(folder, files | runner.files)
    finished = subprocess.run(
        runner.run.split()
        if runner.run
        else [sys.executable, "-P", callable_host.__file__, runner.callable],
        input="".join(json.dumps({"id": "a", "input": each}) + "\n" for each in inputs),
        env={"PYTHONPATH": str(folder), "PATH": path_with_node() if runner.run else ""},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines() if line]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_each_case_gets_its_own_answer(folder, shape):
    answers = replies(folder, *shape, ["héllo", "again"])
    assert [answer.get("output", answer) for answer in answers] == ["1 héllo", "1 again"]


def test_an_object_s_keys_are_arguments(folder):
    [answer] = replies(folder, *SHAPES["async method"], [{"text": "a", "times": 3}])
    assert answer["output"] == "3 a"


def test_a_function_that_only_prints_has_not_answered(folder):
    [answer] = replies(folder, "litellm", "bot.py", "def ask(text): print(text)", "ask", ["a"])
    assert "returned NoneType" in answer["error"]


def test_node_marks_a_rate_limit_and_no_other_error_as_retryable(folder):
    code = "function ask(status) { throw Object.assign(Error('no'), { status }); }"
    answers = replies(folder, "openai-sdk", "bot.mjs", code, "ask", [429, 400])
    assert [answer["retryable"] for answer in answers] == [True, False]
