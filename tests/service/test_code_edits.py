import os

from tests.support.commands import Commands
from tests.support.projects import as_csv, commit_all, fruit_cases, git, write_files
from tests.support.repairs import ScriptedFixer, check, edit, run_fix, scripted_editor, whole

AGENT = """\
import json, sys
from tools import colour

prompt = open("prompt.txt").read()
for line in sys.stdin:
    case = json.loads(line)
    answer = colour(case["input"]) if "colour" in prompt else "?"
    print(json.dumps({"id": case["id"], "output": answer, "cost_usd": 0.0}))
"""
KNOWN = '{"cherry": "red", "lemon": "yellow"}'
ALL = '{"cherry": "red", "lemon": "yellow", "lime": "green", "plum": "purple"}'
BUGGY, REPAIRED = "text.split()[-1]", '(text.split() or [""])[-1]'
CHECK = check(
    'from tools import colour\nWORKS, FAILS = "a cherry", ""\ncheck = colour\n', "IndexError"
)


def tools(colours, fruit):
    return f'def colour(text):\n    return {colours}.get({fruit}, "?")'


def colour_project(folder):
    files = {
        "agent.py": AGENT,
        "tools.py": tools(KNOWN, BUGGY) + "\n",
        "prompt.txt": "Name the colour.\n",
        "cases.csv": as_csv(fruit_cases(56)),
        "ratchet.toml": '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
        'cases = "cases.csv"\nowns = ["."]\n',
    }
    commit_all(write_files(folder, files))
    return folder


def go(ratchet, model, agent, **body):
    body = {"goal": "quality", "brain": model.as_brain, "limits": {"max_calls": 2000}, **body}
    task = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/go", body))
    assert (task["state"], task["error"]) == ("succeeded", None)
    attempts = ratchet.get(f"/api/tasks/{task['id']}/attempts")["items"]
    return task, [attempt for attempt in attempts if attempt["proposer"] == "code edits"]


def test_a_regression_check_guards_go_once_its_repair_is_merged(ratchet, model, folder):
    agent, commands = ratchet.agent(colour_project(folder)), Commands(ratchet)
    ScriptedFixer(model, [CHECK], [edit("tools.py", BUGGY, REPAIRED)])
    fixed = run_fix(ratchet, model, agent)[0]["result"]
    keeps_the_bug = whole("tools.py", tools(ALL, BUGGY))

    cheats = [whole("cases.csv", "input,expected"), edit("agent.py", "0.0", "None")]
    ScriptedFixer(model, edits=[*cheats, keeps_the_bug])
    task, attempts = go(ratchet, model, agent)
    assert "a case file" in attempts[0]["reason"]
    assert "reports cost_usd" in attempts[1]["reason"]
    assert task["result"]["outcome"] == "verified"
    assert any("blocked nothing" in note for note in task["result"]["notes"])

    patch = ratchet.get(f"/api/improvements/{fixed['improvement_id']}")["patch"]
    folder.with_name("patch").write_text(patch)
    git(folder, "apply", folder.with_name("patch"))
    commit_all(folder)
    ScriptedFixer(model, edits=[keeps_the_bug])
    task, attempts = go(ratchet, model, agent)
    assert task["result"]["outcome"] == "not_verified"
    assert attempts[0]["status"] == "refused"
    assert f"(regression check {fixed['check_id'][:8]}) failed: IndexError" in attempts[0]["reason"]

    code = """from tools import colour
WORKS, FAILS = "a cherry", "a Cherry"
def check(text): assert colour(text) == "red", "not red"
"""
    repairs = [
        tools(KNOWN, "text.lower().split()[-1]"),
        tools('{"cherry": "red"}', REPAIRED + ".lower()"),
        tools(KNOWN, REPAIRED + ".lower()"),
    ]
    ScriptedFixer(model, [check(code, "not red")], [whole("tools.py", each) for each in repairs])
    task, attempts = run_fix(ratchet, model, agent, description="Capitals.", quality_margin=0.15)
    assert "Earlier regression checks: The check `The bug stays away`" in attempts[0]["reason"]
    assert "Quality changed by -" in attempts[1]["reason"]
    assert task["result"]["outcome"] == "verified"

    assert "check = colour" in commands.output("checks", "show", fixed["check_id"][:8])
    commands.output("checks", "retire", fixed["check_id"], "--reason", "No longer needed")
    in_force = commands.json("checks", "--project", folder)["items"]
    assert [each["id"] for each in in_force] == [task["result"]["check_id"]]
    [retired] = ratchet.get(f"/api/agents/{agent['id']}/checks", retired=True)["items"]
    assert retired["retired_reason"] == "No longer needed"


def test_codex_edits_for_go_and_a_pasted_validation_case_is_refused(ratchet, model, folder):
    agent, programs = ratchet.agent(colour_project(folder)), folder.with_name("bin")
    ratchet.post(f"/api/projects/{agent['project_id']}/secrets", {"values": {"CODEX_API_KEY": "k"}})
    texts = [f"SEEN = {dict(fruit_cases(56))}\n{tools(KNOWN, BUGGY)}", tools(ALL, BUGGY)]
    runs = scripted_editor(
        programs,
        "codex",
        f'Path("tools.py").write_text({texts!r}[run - 1])',
        {"type": "item.completed", "item": {"type": "agent_message", "text": "SUMMARY: colours"}},
        {"type": "turn.completed", "usage": {"input_tokens": 90, "output_tokens": 10}},
    )

    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    task, attempts = go(ratchet, model, agent, editor="codex", shell_path=path)

    assert "leakage" in attempts[0]["reason"]
    assert (attempts[1]["summary"][-7:], attempts[1]["status"]) == ("colours", "finalist")
    assert task["result"]["outcome"] == "verified"
    assert task["spent"]["tokens"] == 200
    assert "cases.csv" not in runs()[0]["files"]
