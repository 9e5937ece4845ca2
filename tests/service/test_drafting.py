"""Go without a ratchet.toml. The agent's model and the brain are scripted."""

import json
import os
import pty
import subprocess
import sys

from app.conversations.messages import ToolCall
from tests.support.commands import Commands
from tests.support.installs import RATCHET
from tests.support.projects import (
    COLOURS,
    PROMPT,
    RULES,
    as_csv,
    commit_all,
    fruit_cases,
    fruit_project,
    git,
    write_files,
)

CLIENT = """\
import re
from types import SimpleNamespace as Parts

def create(model, messages):
    prompt, fruit = messages[0]["content"], messages[-1]["content"].split()[-1]
    known = re.search(fruit + r"\\W+(?:is|Output:) (\\w+)", prompt)
    return Parts(choices=[Parts(message=Parts(content=known.group(1) if known else "red"))])

client = Parts(chat=Parts(completions=Parts(create=create)))
"""
AGENT = """\
import os
import scripted

client = vars(scripted)["client"]

def colour_of({parameters}):
    {twist}
    messages = [
        {{"role": "system", "content": {prompt!r}}},
        {{"role": "user", "content": text}},
    ]
    reply = client.chat.completions.create(model="scripted", messages=messages)
    return reply.choices[0].message.content
"""
CASES = as_csv(fruit_cases(60))
WRITTEN = "from bot import colour_of\n\ndef answer(case):\n    return colour_of(None, case)\n"
SERVE = """\
import json, sys
from bot import colour_of
for case in map(json.loads, sys.stdin):
    print(json.dumps({"id": case["id"], "output": colour_of(case["input"])}))
"""
NO_PROMPTS = '[agents.fruit]\nrun = "python agent.py"\n'
PERFECT = "The agent already gets"
SMALL = {"max_calls": 130}
UV_PROJECT = {
    "pyproject.toml": '[project]\nname = "bot"\n',
    "uv.lock": '[[package]]\nname = "bot"\nsource = { virtual = "." }\n',
}
SCRIPTED_UV = f"""#!/bin/sh
{sys.executable} -m venv --without-pip .venv
touch "$(echo .venv/lib/*/site-packages)/only_in_the_lock.py"
"""


def project(folder, parameters="text", twist="pass", files=None, prompt=RULES):
    """With the rules in its prompt the agent is perfect, so Go ends soon after preparing."""
    agent = AGENT.format(parameters=parameters, twist=twist, prompt=prompt)
    contents = {"bot.py": agent, "scripted.py": CLIENT, "cases.csv": CASES, **(files or {})}
    commit_all(write_files(folder, {name: text for name, text in contents.items() if text}))
    return folder


def answer(ratchet, task, text):
    assert task["state"] == "needs_input", task
    return ratchet.finish(ratchet.post(f"/api/tasks/{task['id']}/answer", {"answer": text}))


def assert_measured(task):
    """The agent's real answers reached the scorer."""
    assert task["state"] == "succeeded", task
    assert PERFECT in task["result"]["reason"]


def parts(task):
    assert task["state"] == "succeeded", task
    return task["result"]["drafted"]["parts"]


def evaluators(ratchet, folder):
    query = (
        "SELECT e.config, e.draft FROM evaluators e JOIN agents a ON a.id = e.agent_id "
        "JOIN projects p ON p.id = a.project_id WHERE p.path = %s ORDER BY e.version"
    )
    return ratchet.sql(query, str(folder))


def test_a_draft_is_reused_until_the_code_or_the_memory_changes_and_can_be_kept(ratchet, folder):
    first = ratchet.go(project(folder), limits=SMALL)
    assert_measured(first)
    assert parts(first).keys() == {"runner", "cases", "scorer"}
    assert git(folder, "status", "--porcelain", "--ignored") == ""
    ids = [first["result"]["evaluator_id"]]

    def go_again():
        task = ratchet.go(folder, limits=SMALL)
        ids.append(task["result"]["evaluator_id"])
        return task

    go_again()
    write_files(folder, {"bot.py": (folder / "bot.py").read_text().replace("colour_of", "hue")})
    commit_all(folder)
    assert "`hue` in bot.py" in parts(go_again())["runner"]
    ratchet.post(f"/api/agents/{ratchet.agent(folder)['id']}/memory", {"key": "k", "text": "t"})
    drafted = go_again()["result"]["drafted"]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3

    commit_all(write_files(folder, {**drafted["files"], "ratchet.toml": drafted["toml"]}))
    assert go_again()["result"]["drafted"] is None


def test_the_brain_s_runner_is_tried_before_it_is_trusted_and_is_paid_for_once(
    ratchet, folder, model
):
    secret = "sk-live-0123456789abcdefghij"
    made_up = "def answer(case):\n    return 'red'\n"
    model.replies(f"```python\n{made_up}```", f"```python\n{WRITTEN}```", "")
    project(folder, "user, text", f"key = {secret!r}")

    task = ratchet.go(folder, brain=model.as_brain, limits={"max_calls": 200})

    assert task["result"]["drafted"]["files"] == {"ratchet_runner.py": WRITTEN}
    assert_measured(task)
    assert "colour_of needs `user`" in json.dumps(model.requests[0])
    assert secret not in json.dumps(model.requests)
    assert [draft["files"] for _, draft in evaluators(ratchet, folder)] == [
        {"ratchet_runner.py": WRITTEN}
    ]
    again = ratchet.go(folder, brain=model.as_brain, limits={"max_calls": 200})
    assert again["result"]["evaluator_id"] == task["result"]["evaluator_id"]
    assert sum("Write a runner" in json.dumps(request) for request in model.requests) == 2


def test_the_brain_reads_what_it_needs_to_run_an_application_in_a_subfolder(ratchet, folder, model):
    agent = AGENT.format(parameters="user, text", twist="assert user == 'u-17'", prompt=RULES)
    inner = {"bot.py": agent, "scripted.py": CLIENT, "requirements.txt": "", "users.md": "u-17\n"}
    files = {f"backend/{name}": text for name, text in inner.items()}
    commit_all(write_files(folder, {**files, "cases.csv": CASES}))

    def script(messages):
        if messages[-1]["role"] != "tool":
            return [ToolCall("read_file", {"path": "backend/users.md"})]
        user = messages[-1]["content"].rpartition("|")[2]
        return f"```python\n{WRITTEN.replace('None', repr(user))}```"

    model.script = script
    assert_measured(ratchet.go(folder, brain=model.as_brain, limits=SMALL))
    assert "It starts in the folder backend/." in model.requests[0]["messages"][0]["content"]


def test_the_prompt_alone_is_measured_only_when_a_person_chooses_it(ratchet, folder, model):
    def script(messages):
        text = messages[-1]["content"]
        return COLOURS[text.split()[-1]] if text.startswith("crate") else "I cannot."

    model.script = script
    task = ratchet.go(project(folder, "user, text"), brain=model.as_brain, limits=SMALL)
    assert "colour_of needs `user`" in task["question"]["text"]
    assert "held no whole runner" in task["question"]["text"]
    assert "Your last reply was of no use" in model.requests[-1]["messages"][-1]["content"]
    assert not any(each["messages"][-1]["content"].startswith("crate") for each in model.requests)

    task = answer(ratchet, task, "openai:scripted")
    assert "Only the prompt was measured" in parts(task)["runner"]
    assert task["result"]["reason"].startswith("The application was not run")


def test_with_no_brain_it_asks_how_to_run_and_keeps_a_newer_scan(ratchet, folder):
    task = ratchet.go(project(folder, "user, text", files={"by_hand.py": WRITTEN}), limits=SMALL)
    assert "How is it run?" in task["question"]["text"]
    assert "colour_of needs `user`" in task["question"]["text"]
    assert evaluators(ratchet, folder) == []
    write_files(folder, {"bot.py": "\n\n" + (folder / "bot.py").read_text()})
    commit_all(folder)
    moved = ratchet.agent(folder)

    task = answer(ratchet, task, "by_hand:no_such_function")
    assert "no_such_function" in task["question"]["text"]
    task = answer(ratchet, task, "by_hand:answer")

    assert_measured(task)
    assert ratchet.get(f"/api/agents/{moved['id']}")["line"] == moved["line"] == 8


def test_a_variable_is_granted_only_when_a_person_names_it(ratchet, folder):
    project(folder, twist='assert os.environ["SHOP_TOKEN"] and "OTHER" not in os.environ')
    shell = {"SHOP_TOKEN": "a-token-of-the-shop", "OTHER": "x", "OPENAI_API_KEY": "a-provider-key"}

    stopped = ratchet.run("optimize", folder, "--max-calls", 130, "--json", **shell)
    assert "stored encrypted: OPENAI_API_KEY." in stopped.stderr
    task = json.loads(stopped.stdout)
    assert "Its code also reads SHOP_TOKEN" in task["question"]["text"]
    assert f"ratchet tasks answer {task['id']}" in stopped.stderr

    task = Commands(ratchet).json("tasks", "answer", task["id"], "SHOP_TOKEN", **shell)
    assert_measured(task)
    assert parts(task)["env"] == "The agent was granted OPENAI_API_KEY, SHOP_TOKEN."


def test_a_value_typed_as_an_answer_reaches_the_agent_and_is_never_stored_in_clear(ratchet, folder):
    value = "hunter2, with=more"
    project(folder, twist=f'assert len(os.environ["SHOP_TOKEN"]) == {len(value)}')
    stopped = ratchet.run("optimize", folder, "--max-calls", 130, "--json", OPENAI_API_KEY="a-key")
    task = json.loads(stopped.stdout)
    for typed in ("hunter2", "shop_token=hunter2", "SHOP_TOKEN hunter2", "pg://me:hunter2@db"):
        refused = ratchet.api.post(f"/api/tasks/{task['id']}/answer", json={"answer": typed})
        assert (refused.status_code, "hunter2" in refused.text) == (422, False)

    task = answer(ratchet, task, f'export SHOP_TOKEN="{value}"')

    assert task["state"] == "succeeded"
    assert "SHOP_TOKEN" in parts(task)["env"]
    assert "answered: SHOP_TOKEN" in str(ratchet.events(task))
    tables = ratchet.sql("SELECT tablename FROM pg_tables WHERE tablename ~ 'task|secret|step'")
    stored = [str(ratchet.sql(f"TABLE {name}")) for (name,) in tables]
    logs = [log.read_text() for log in (ratchet.home / "logs").iterdir()]
    assert not any(value in text for text in stored + logs)

    agent = ratchet.get(f"/api/tasks/{task['id']}/subject")["agent_id"]
    announced = [it["message"] for it in ratchet.events(task) if "The plan for" in it["message"]]
    foreseen = {it["title"]: it["text"] for it in ratchet.get(f"/api/agents/{agent}/plan")["parts"]}
    for title in ("Start", "Dependencies", "Files", "Tools"):
        assert f"- {title}: {foreseen[title]}" in announced[-1]
    assert foreseen["Secrets"] == "OPENAI_API_KEY, SHOP_TOKEN."
    ratchet.post(f"/api/agents/{agent}/revoke", {"name": "SHOP_TOKEN"})
    again = ratchet.finish(ratchet.post(f"/api/agents/{agent}/go", {"goal": "quality"}))
    assert "KeyError: 'SHOP_TOKEN'" in again["question"]["text"]


def test_at_a_terminal_the_person_names_an_unclear_column(ratchet, folder):
    rows = "".join(f"{text},red,{colour}\n" for text, colour in fruit_cases(60))
    project(folder, files={"cases.csv": f"text,answer,label\n{rows}"})
    ours, theirs = pty.openpty()
    os.write(ours, b"nonsense\nlabel\n")
    command = [RATCHET, "optimize", folder, "--max-calls", "130"]
    options = {"env": {**ratchet.env, "TERM": "dumb"}, "stdin": theirs, "stderr": theirs}
    report = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, **options
    ).stdout
    shown = os.read(ours, 100_000).decode()
    os.close(ours)
    os.close(theirs)

    assert "has `answer` and `label`" in shown
    assert "Type one of these" in shown
    assert "`text` as the input, `label` as the expected answer" in " ".join(report.split())
    assert PERFECT in report
    assert "commit ratchet_runner.py and ratchet.toml" in report
    assert ratchet.go(folder, limits=SMALL)["state"] == "succeeded"


def test_it_asks_for_cases_and_refuses_too_few_before_it_spends(ratchet, folder):
    files = {"cases.csv": "", ".gitignore": "*.txt", "few.txt": as_csv(fruit_cases(12))}
    task = ratchet.go(project(folder, files={**files, "all.txt": CASES}), limits=SMALL)
    assert "found no cases for colour_of" in task["question"]["text"]
    task = answer(ratchet, task, "few.txt")
    assert "too small to prove anything" in task["question"]["text"]
    assert task["spent"]["calls"] == 0
    assert_measured(answer(ratchet, task, "all.txt"))


def test_a_table_that_the_agent_reads_is_not_taken_for_its_cases(ratchet, folder):
    task = ratchet.go(
        project(folder, twist='open("faq.csv")', files={"faq.csv": CASES, "cases.csv": ""})
    )
    assert list(task["question"]["choices"]) == ["faq.csv", "neither"]


def test_the_brain_writes_cases_once_and_they_are_shown_as_model_labelled(ratchet, folder, model):
    lines = [json.dumps({"input": text, "expected": colour}) for text, colour in fruit_cases(60)]
    model.replies("\n".join(lines), "")
    project(folder, files={"cases.csv": ""})
    tasks = [ratchet.go(folder, brain=model.as_brain, limits=SMALL) for _ in range(2)]
    assert all("model-labelled" in parts(task)["cases"] for task in tasks)
    assert tasks[0]["result"]["dataset_id"] == tasks[1]["result"]["dataset_id"]
    cases = ratchet.get(f"/api/datasets/{tasks[0]['result']['dataset_id']}/cases")["items"]
    assert {case["model_labelled"] for case in cases} == {True}


def test_traces_give_inputs_and_no_labels(ratchet, folder, model):
    agent = ratchet.agent(project(folder, files={"cases.csv": ""}))
    runs = "".join(
        f"t{index},shop,2026-01-01T00:00:00Z,{text},{colour}\n"
        for index, (text, colour) in enumerate(fruit_cases(60))
    )
    upload = {"file": ("runs.csv", f"trace_id,service,timestamp,input,output\n{runs}")}
    ratchet.post(f"/api/projects/{agent['project_id']}/traces/import", files=upload)
    ratchet.post(f"/api/agents/{agent['id']}/edit", {"selector": {"service": "shop"}})

    task = ratchet.go(folder, goal="reliability", limits=SMALL)
    assert "60 cases, without answers" in parts(task)["cases"]
    assert "scorer" not in parts(task)
    assert "has no expected answers" in ratchet.go(folder)["question"]["text"]

    labels = (json.dumps({"number": number, "expected": "red"}) for number in range(1, 26))
    model.replies("\n".join(labels))
    task = ratchet.go(folder, scorer="exact", brain=model.as_brain, limits=SMALL)
    assert "model-labelled" in parts(task)["cases"]
    assert task["result"]["model_labelled"] == 60


def test_the_goal_custom_asks_for_its_scorer(ratchet, folder):
    script = (
        "import json, sys\ncase = json.loads(sys.stdin.readline())\n"
        "print(float(case['output'] == case['expected']))\n"
    )
    task = ratchet.go(project(folder, files={"score.py": script}), goal="custom", limits=SMALL)
    assert "needs a scorer of its own" in task["question"]["text"]
    assert_measured(answer(ratchet, task, "command: python3 score.py"))


def test_free_text_gets_a_judge_and_one_that_fails_its_check_is_replaced(ratchet, folder, model):
    rows = [(text, f"The fruit in {text} looks {colour}") for text, colour in fruit_cases(60)]
    model.replies("I have no opinion.")
    task = ratchet.go(project(folder, files={"cases.csv": as_csv(rows)}), brain=model.as_brain)
    assert "The judge scorer fails" in task["question"]["text"]
    assert "says what the expected answer says" in json.dumps(model.requests[0])
    assert evaluators(ratchet, folder) == []
    task = answer(ratchet, task, "exact")
    assert "scores next to nothing" in task["question"]["text"]
    assert parts(answer(ratchet, task, "no"))["scorer"] == "`exact`, as a person answered."


def test_it_asks_where_the_prompt_is(ratchet, folder):
    task = ratchet.go(
        fruit_project(folder, cases=60, files={"ratchet.toml": NO_PROMPTS, "prompt.txt": RULES})
    )
    for typed in ("SHOP=hunter2", "command: API_KEY=hunter2 python run.py"):
        refused = ratchet.api.post(f"/api/tasks/{task['id']}/answer", json={"answer": typed})
        assert (refused.status_code, "credential" in refused.text) == (422, True)
    task = answer(ratchet, task, "promt.txt")
    assert "no committed file promt.txt" in task["question"]["text"]
    assert_measured(answer(ratchet, task, "prompt.txt"))


def test_an_evaluator_that_fails_the_checks_is_not_frozen(ratchet, folder):
    elsewhere = write_files(folder.with_name("installed"), {"scripted.py": CLIENT})
    write_files(elsewhere, {"bot.py": AGENT.format(parameters="text", twist="pass", prompt=RULES)})
    write_files(elsewhere, {"serve.py": SERVE})
    table = f"[agents.colour_of]\nrun = \"python '{elsewhere}/serve.py'\"\n"
    project(folder, files={"ratchet.toml": table})
    result = ratchet.go(folder)["result"]
    assert (result["outcome"], result["evaluator_id"]) == ("not_verified", None)
    assert evaluators(ratchet, folder) == []


def test_a_missing_dependency_is_installed_as_the_lock_file_says(ratchet, folder, tmp_path):
    # A scripted `uv`, since tests reach no registry.
    uv = write_files(tmp_path / "bin", {"uv": SCRIPTED_UV}) / "uv"
    uv.chmod(0o755)
    project(folder, twist="import only_in_the_lock", files=UV_PROJECT)
    task = ratchet.go(folder, shell_path=f"{uv.parent}:{os.environ['PATH']}", limits=SMALL)
    assert "uv installs them from uv.lock" in parts(task)["setup"]
    assert_measured(task)
    assert not (folder / ".venv").exists()


def test_init_writes_a_file_that_go_works_with(ratchet, folder):
    agent = AGENT.format(parameters="text", twist="pass", prompt=PROMPT)
    project(folder, files={"bot.py": "", "src/my shop/bot.py": agent})
    commands = Commands(ratchet)
    assert commands.json("init", folder)["agents"] == ["colour_of"]
    commit_all(folder)
    task = commands.json("optimize", folder, "--max-calls", 130, "--min-effect", 0.99)
    assert parts(task).keys() == {"runner", "scorer"}
    assert task["result"]["holdout"]["candidate"] == 1
    assert task["result"]["outcome"] == "not_verified"
