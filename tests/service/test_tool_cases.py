"""Cases with tools, turns and tags, through Go, `ratchet eval`, the command line and the pages."""

import json
import re

from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.projects import commit_all, write_files

# It acts on the second turn, and on a refund only if its prompt says so.
DESK = """\
import pathlib

def answer(text, history):
    prompt = pathlib.Path("prompt.txt").read_text()
    if not history:
        return "Which order?"
    wish = history[0]["content"].split()[0].lower()
    tool = "refund" if wish == "refund" and "refund" in prompt else "cancel"
    return {"output": "Done", "tool_calls": [{"name": tool, "arguments": {"order": int(text)}}]}
"""
TABLE = """\
[agents.desk]
callable = "desk:answer"
prompts = ["prompt.txt"]
cases = "cases.jsonl"
"""
# Its tools are in a file that no scan reads.
RUNTIME_TOOLS = """\
import json, os, urllib.request

def answer(text):
    tools = [{"type": "function", "function": {"name": it}} for it in open("names").read().split()]
    body = {"model": "m", "tools": tools, "messages": [{"role": "user", "content": text}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return urllib.request.urlopen(url, json.dumps(body).encode()).read().decode()
"""


def cases(*tools):
    return "".join(
        json.dumps(
            {
                "turns": [f"{tool.title()} my order", str(order)],
                "expected_tools": [{"name": tool, "arguments": {"order": order}}],
                "tags": [tool],
            }
        )
        + "\n"
        for order in range(30)
        for tool in tools
    )


def test_go_cures_a_wrong_call_and_reports_by_tag_and_over_repeats(ratchet, folder, model):
    model.replies("```\nHelp, and refund when asked to.\n```")
    files = {"desk.py": DESK, "prompt.txt": "Help.", "cases.jsonl": cases("refund", "cancel")}
    table = TABLE + 'write_tools = ["refund", "cancel"]\n'
    commit_all(write_files(folder, files | {"ratchet.toml": table}))
    options = {"repeats": 2, "accept_plan": True, "limits": {"max_calls": 400}}
    task = ratchet.go(folder, brain=model.as_brain, **options)
    result = task["result"]
    assert result["outcome"] == "verified", task
    assert "In turn 2 it called the write tool cancel" in json.dumps(model.requests)
    by_tag = {
        it["tag"]: (it["baseline"]["estimate"], it["score"]["estimate"]) for it in result["by_tag"]
    }
    assert by_tag == {"refund": (0, 1), "cancel": (1, 1)}
    assert [(it["k"], it["score"]) for it in result["pass_k"]] == [(1, 1), (2, 1)]

    page = Visitor(ratchet).visit(f"/tasks/{task['id']}").text
    assert re.search(r"refund \d+ 0% .* 100% .* pass\^2 In all of 2 runs [\d.]+% 100%", page), page

    commands = Commands(ratchet)
    scored = commands.json("eval", folder, "--repeats", "3")
    assert scored["spent"]["calls"] == 3 * scored["result"]["cases"]
    assert [it["tag"] for it in scored["result"]["by_tag"]] == ["refund", "cancel"]
    assert scored["result"]["pass_k"][2]["score"] == scored["result"]["score"]["estimate"]
    rollout_id = scored["result"]["worst_cases"][0]["rollout_id"]
    shown = commands.output("tasks", "rollout", rollout_id)
    assert "User:  Refund my order\nAgent: Which order?" in shown
    assert rollout_id in commands.output("tasks", "rollouts", scored["id"], "--limit", "200")
    first, second = ratchet.get(f"/api/rollouts/{rollout_id}")["turns"]
    assert (first["tool_calls"], second["tool_calls"][0]["name"]) == ([], "cancel")


def test_an_expected_tool_that_the_agent_lacks_is_refused_before_it_is_paid_for(
    ratchet, folder, model
):
    files = {"desk.py": RUNTIME_TOOLS, "prompt.txt": "Help.", "names": "refund cancel"}
    files |= {"cases.jsonl": cases("cancel", "refnud"), "ratchet.toml": TABLE}
    commit_all(write_files(folder, files))
    task = ratchet.go(folder, brain=model.as_brain, agent_model="openai:scripted")
    assert "line 2, expects a call of refnud" in task["error"]
    assert "Did you mean refund?" in task["error"]
    assert (task["spent"]["calls"], model.requests) == (0, [])
