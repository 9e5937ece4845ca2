"""The plan, and how Go starts an application without a ratchet.toml. The model is scripted."""

import json
import venv

from app.conversations.messages import ToolCall
from tests.service.test_drafting import (
    AGENT,
    CASES,
    CLIENT,
    SMALL,
    answer,
    assert_measured,
    parts,
    project,
)
from tests.support.projects import COLOURS, RULES, commit_all, write_files
from tests.support.scripted_model import Raw

TOKEN = "shop-0123456789"
ENV_FILE = f"SHOP_TOKEN={TOKEN}\nSHOP_MODEL=gpt-4o-mini\nLANGSMITH_TRACING=true\n"
TOOLS = """
def cancel_order(number):
    os.remove(f"orders/{number}")

def find_order(number):
    return str(number).upper()
"""
SHOP = """
import openai, os
def shop(text):
    tools = [{{"type": "function", "function": {{"name": "cancel_order"}}}},
             {{"type": "function", "function": {{"name": "find_order"}}}}]
    messages = [{{"role": "system", "content": {prompt!r}}}, {{"role": "user", "content": text}}]
    client = openai.OpenAI(base_url={url!r}, api_key="none")
    reply = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools)
    assert not reply.choices[0].message.tool_calls
    return reply.choices[0].message.content
"""


def announced(ratchet, task):
    events = ratchet.get(f"/api/tasks/{task['id']}/events")["items"]
    return "\n".join(event["message"] for event in events if event["is_announcement"])


def with_tools(folder, names):
    agent = AGENT.format(parameters="text", twist="pass", prompt=RULES)
    agent = agent.replace("messages=messages", f"messages=messages, tools=[{names}]")
    client = CLIENT.replace("model, messages", "model, messages, tools")
    commit_all(write_files(folder, {"bot.py": agent + TOOLS, "scripted.py": client}))


def test_an_application_in_a_subfolder_starts_there_with_its_environment_and_env_file(
    ratchet, folder
):
    twist = (
        'import only_here; open("settings.ini"); assert os.environ["SHOP_TOKEN"]; '
        'assert os.environ["LANGSMITH_TRACING"] == "false" and "=true" not in open(".env").read()'
    )
    agent = AGENT.format(parameters="text", twist=twist, prompt=RULES)
    files = {
        "back end/shop/bot.py": agent,
        "back end/scripted.py": CLIENT,
        "back end/settings.ini": "",
        "back end/requirements.txt": "only-here\n",
        "back end/.env.example": "SHOP_TOKEN=\nMAIL_KEY=\n",
        "back end/.env": ENV_FILE,
        "cases.csv": CASES,
        ".gitignore": ".venv\n.env\n",
    }
    commit_all(write_files(folder, files))
    venv.create(folder / "back end/.venv")
    write_files(next(folder.glob("*/.venv/lib/*/site-packages")), {"only_here.py": ""})

    task = ratchet.go(folder, goal="reliability", limits=SMALL)
    plan = task["question"]["text"]
    assert task["spent"]["calls"] == 0
    assert list(task["question"]["choices"]) == ["yes", "without-env", "no"]
    for fact in ("from back end/", "back end/.venv", "back end/.env (with SHOP_TOKEN", "MAIL_KEY"):
        assert fact in plan
    assert TOKEN not in plan

    # Without the file every case crashes, which is a question and no result.
    task = answer(ratchet, task, "without-env")
    assert "KeyError: 'SHOP_TOKEN'" in task["question"]["text"]
    task = answer(ratchet, task, ".env")
    assert parts(task)["copy"] == "The agent was given back end/.env."

    again = ratchet.go(folder, limits=SMALL)
    assert_measured(again)
    assert "back end/.env" in announced(ratchet, again)
    write_files(folder, {"back end/.env": f"{ENV_FILE}PAYMENTS_KEY=live-0123456789\n"})
    assert "PAYMENTS_KEY" in ratchet.go(folder, limits=SMALL)["question"]["text"]


def test_the_plan_is_asked_once_a_write_tool_cannot_be_held_back(ratchet, folder):
    with_tools(project(folder), "find_order")
    task = ratchet.go(folder, limits=SMALL)
    assert_measured(task)
    assert "Read-only, so they run: find_order." in announced(ratchet, task)

    with_tools(folder, "find_order, cancel_order")
    task = ratchet.go(folder, limits=SMALL)
    assert "saw no request to a model" in task["question"]["text"]
    assert "May change something: cancel_order." in task["question"]["text"]
    declined = answer(ratchet, task, "no")
    assert (declined["result"]["outcome"], declined["spent"]["calls"]) == ("not_verified", 0)

    assert_measured(ratchet.go(folder, limits=SMALL, accept_plan=True))
    assert_measured(ratchet.go(folder, limits=SMALL))


def test_tools_that_are_held_back_need_no_question_and_live_ones_do(ratchet, folder, model):
    def script(messages):
        if messages[-1]["role"] == "tool":
            return COLOURS.get(messages[1]["content"].split()[-1], "none")
        return [ToolCall("cancel_order", {"number": 7}, "call_1")]

    model.script = script
    project(folder, files={"bot.py": SHOP.format(url=model.url, prompt=RULES) + TOOLS})
    task = ratchet.go(folder, limits=SMALL)
    assert_measured(task)
    assert "Held back: cancel_order. Read-only, so they run: find_order." in announced(
        ratchet, task
    )
    rollout = ratchet.get(f"/api/tasks/{task['id']}/rollouts?split=train")["items"][0]
    assert [(it["name"], it["held"]) for it in rollout["tool_calls"]] == [
        ("cancel_order", "simulated")
    ]

    table = '[agents.shop]\nrun = "auto"\nlive_tools = ["{}"]\n'
    commit_all(write_files(folder, {"ratchet.toml": table.format("cancel_order")}))
    question = ratchet.go(folder, limits=SMALL)["question"]["text"]
    assert "Really run, as `live_tools`: cancel_order." in question

    commit_all(write_files(folder, {"ratchet.toml": table.format("cancel_ordr")}))
    task = ratchet.go(folder, limits=SMALL, accept_plan=True)
    assert ("Did you mean cancel_order?" in str(task["error"]), task["spent"]["calls"]) == (True, 0)


def test_yes_accepts_the_plan_and_no_other_question_and_values_stay_secret(ratchet, folder):
    twist = 'raise ValueError([os.environ[each] for each in ("SHOP_TOKEN", "SHOP_MODEL")])'
    project(folder, twist=twist, files={".env.local": ENV_FILE, ".gitignore": ".env*"})

    ran = ratchet.run("optimize", folder, "--yes", "--env", "NOWHERE", "--json")

    question = json.loads(ran.stdout)["question"]["text"]
    assert "ValueError: ['[secret]', 'gpt-4o-mini']" in question
    assert ".env.local (with SHOP_TOKEN" in ran.stderr
    assert "Not set: NOWHERE." in ran.stderr
    assert TOKEN not in ran.stdout + ran.stderr


def test_a_variable_of_a_prompt_that_runs_alone_is_asked_for_once(ratchet, folder, model):
    model.script = lambda messages: COLOURS.get(messages[-1]["content"].split()[-1], "ok")
    table = '[agents.fruit]\nprompts = ["prompt.txt"]\nmodel = "openai:scripted"\n'
    files = {"ratchet.toml": table, "prompt.txt": "System time: {system_time}", "cases.csv": CASES}
    commit_all(write_files(folder, files))

    task = ratchet.go(folder, brain=model.as_brain, limits=SMALL)
    assert "`system_time`" in task["question"]["text"]
    task = answer(ratchet, task, "noon")

    assert_measured(task)
    assert task["result"]["reason"].startswith("The application was not run")
    system, user = model.requests[-1]["messages"]
    assert (system["content"], user["role"]) == ("System time: noon", "user")
    assert_measured(ratchet.go(folder, brain=model.as_brain, limits=SMALL))


def test_a_refused_key_and_a_dropped_input_are_each_one_question(ratchet, folder, model):
    agent = AGENT.format(parameters="text", twist='text = "undefined"', prompt=RULES)
    agent = agent.replace("import scripted", "import openai")
    agent = agent.replace('vars(scripted)["client"]', "openai.OpenAI()")
    env_file = f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY=a-key-of-the-shop\n"
    model.script = lambda _: Raw([b'{"error": {"message": "Incorrect API key provided"}}'], 401)
    project(folder, files={"bot.py": agent, ".env": env_file, ".gitignore": ".env"})

    task = ratchet.go(folder, accept_plan=True, limits=SMALL)
    assert "Incorrect API key provided" in task["question"]["text"]
    assert "What does it need?" in task["question"]["text"]

    model.replies("red")
    task = answer(ratchet, task, "retry")
    assert "input does not reach the model" in task["question"]["text"]
    assert 'last message was "undefined"' in task["question"]["text"]
