"""From an agent's definition to the place where its prompt is written."""

import json
import textwrap

import pytest

from tests.support.scans import prompts_of, scan_files

PROMPT = "You route each support ticket to the queue that fits it."
OTHER = "You write replies that are kind, short and quite exact."
FILES = {
    "app/__init__.py": "",
    "app/texts.py": f"ROUTER = '{PROMPT}'\nWRITER = '{OTHER}'",
    "app/prompts/router.md": PROMPT,
    "app/prompts/writer.md": OTHER,
    "other/prompts/router.md": OTHER,
    "app/all.yaml": f"writer:\n  system: {OTHER}\nrouter:\n  model: m\n  system: {PROMPT}\n",
    "app/all.json": json.dumps({"writer": OTHER, "router": PROMPT}),
    "app/all.toml": f"[writer]\nsystem = '{OTHER}'\n[router]\nsystem = '{PROMPT}'",
    "app/texts.ts": f"export default {{ router: '{PROMPT}', writer: '{OTHER}' }}",
    "app/texts.cjs": f"module.exports = {{ ROUTER: '{PROMPT}', WRITER: '{OTHER}' }}",
    "packages/shared/package.json": '{"name": "@acme/shared"}',
    "packages/shared/src/index.ts": f"export const ROUTER = '{PROMPT}'",
}
HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"


@pytest.mark.parametrize(
    ("code", "slot"),
    [
        (f"P = '{OTHER}'\nP = '{PROMPT}'", "app/agent.py#P~2"),
        ("from . import texts\nP = texts.ROUTER", "app/texts.py#ROUTER"),
        ("from app.texts import ROUTER as R\nP = f'{R}\\n{today}'", "app/texts.py#ROUTER"),
        (
            "from .texts import *\nP = '\\n'.join([ROUTER.format(x=1).strip()])",
            "app/texts.py#ROUTER",
        ),
        (f"from textwrap import dedent\nP = dedent('{PROMPT}') % 'x y z'", "app/agent.py#P"),
        (f"import os\nP = os.getenv('PROMPT', '{PROMPT}')", "app/agent.py#P~2"),
        (f"T = {{'a': '{OTHER}', 'b': '{PROMPT}'}}\nP = T['b']", "app/agent.py#T.b"),
        (
            f"class C:\n  brief: str = Field(default='{PROMPT}')\nP = C().brief",
            "app/agent.py#C.brief.default",
        ),
        (f"class C:\n  name: str\n  brief: str\nP = C('a', '{PROMPT}').brief", "app/agent.py#P~2"),
        (
            f"class C:\n  brief: str = '{PROMPT}'\nP = C(**{{k: env[k] for k in keys}}).brief",
            "app/agent.py#C.brief",
        ),
        (f"class E(Enum):\n  A = '{PROMPT}'\nP = E.A.value", "app/agent.py#E.A"),
        (f"def load():\n  global P\n  P = '{PROMPT}'", "app/agent.py#load.P"),
        (f"T = {{'a': '{PROMPT}'}}\nP = {{k: v for k, v in T.items()}}[x]", "app/agent.py#T.a"),
        (f"{HERE}P = (HERE / 'prompts' / 'router.md').read_text()", "app/prompts/router.md"),
        (
            """
            import os
            def load(name):
                with open(os.path.join(os.path.dirname(__file__), "prompts", f"{name}.md")) as file:
                    return file.read()
            P = load("router")
            """,
            "app/prompts/router.md",
        ),
        ("P = environment.get_template('router.md').render(x=1)", "app/prompts/router.md"),
        ("from loaders import load_prompt\nP = load_prompt('router')", "app/prompts/router.md"),
        (
            "import yaml\nP = yaml.safe_load(open('app/all.yaml'))['router']['system']",
            "app/all.yaml#router.system",
        ),
        (
            f"{HERE}import json\nP = json.loads((HERE / 'all.json').read_text()).get('router')",
            "app/all.json#router",
        ),
        (
            """
            import tomllib
            class Store:
                def __init__(self, path):
                    self.data = tomllib.load(open(path, "rb"))
                def find(self, dotted):
                    value = self.data
                    for key in dotted.split("."):
                        value = value[key]
                    return value
            P = Store("all.toml").find("router.system")
            """,
            "app/all.toml#router.system",
        ),
    ],
)
def test_a_python_prompt_is_followed_to_its_slot(tmp_path, code, slot):
    code = f"{textwrap.dedent(code)}\nfrom agents import Agent\nAgent(instructions=P)"
    (agent,) = scan_files(tmp_path, {**FILES, "app/agent.py": code}).agents
    assert ([site.slot for site in agent.prompts], prompts_of(tmp_path, agent)) == (
        [slot],
        [PROMPT],
    )


@pytest.mark.parametrize(
    ("code", "slot"),
    [
        ("import texts from '@/app/texts'\nconst { router: P } = texts", "app/texts.ts#router"),
        ("const P = require('./texts.cjs').ROUTER", "app/texts.cjs#exports.ROUTER"),
        (
            "import { ROUTER } from '@acme/shared'\nconst P = `${ROUTER}`",
            "packages/shared/src/index.ts#ROUTER",
        ),
        ("import P from './prompts/router.md?raw'", "app/prompts/router.md"),
        ("import all from './all.json'\nconst P = all.router", "app/all.json#router"),
        (
            "const P = fs.readFileSync(path.join(__dirname, 'prompts/router.md'), 'utf8')",
            "app/prompts/router.md",
        ),
        (
            "const P = make({ tone: 'x' })\n"
            f"function make({{ tone }}) {{ return dedent`{PROMPT}` }}",
            "app/agent.ts#make",
        ),
        (f"enum E {{ A = '{PROMPT}' }}\nconst P = E.A", "app/agent.ts#E.A"),
        (f"const [, P] = await Promise.all(['{OTHER}', '{PROMPT}'])", "app/agent.ts#text~2"),
        (f"const P = '{PROMPT}' as const\nif (x) {{ const P = '{OTHER}' }}", "app/agent.ts#P"),
    ],
)
def test_a_typescript_prompt_is_followed_to_its_slot(tmp_path, code, slot):
    code = f"import {{ streamText }} from 'ai'\n{code}\nstreamText({{ system: P }})"
    (agent,) = scan_files(tmp_path, {**FILES, "app/agent.ts": code}).agents
    assert ([site.slot for site in agent.prompts], prompts_of(tmp_path, agent)) == (
        [slot],
        [PROMPT],
    )


def test_of_messages_built_step_by_step_only_the_instructions_are_slots(tmp_path):
    code = f"""
        def route(client, text):
            messages = []
            messages.append({{"role": "system", "content": "{PROMPT}"}})
            messages += [{{"role": "assistant", "content": "{OTHER}"}}]
            messages.append({{"role": "user", "content": f"Please route this: {{text}}"}})
            request = {{"model": "m"}}
            request["messages"] = messages
            return client.chat.completions.create(**request)
    """
    (agent,) = scan_files(tmp_path, {"a.py": code}).agents
    assert prompts_of(tmp_path, agent) == [PROMPT]


def test_messages_and_lists_may_be_classes_of_the_project(tmp_path):
    code = f"""
        class History(list): ...
        class Message(BaseModel): ...
        history = History([
            Message(role="system", content="{PROMPT}"), Message(role="user", content="{OTHER}"),
        ])
        client.chat.completions.create(model="m", messages=history)
    """
    (agent,) = scan_files(tmp_path, {"a.py": code}).agents
    assert prompts_of(tmp_path, agent) == [PROMPT]


def test_what_a_graph_s_tool_returns_is_no_prompt(tmp_path):
    code = f"""
        from langgraph.graph import StateGraph
        @tool
        def search(): return "{OTHER}"
        def act(state): llm.invoke([("system", "{PROMPT}")]), search.invoke(state)
        def use(state): [each.invoke(state) for each in [search]]
        StateGraph(State).add_node(act).add_node(use)
    """
    (agent,) = scan_files(tmp_path, {"a.py": code}).agents
    assert prompts_of(tmp_path, agent) == [PROMPT]


def test_a_file_of_messages_is_a_chat_slot(tmp_path):
    code = "c.chat.completions.create(model='m', messages=[*json.load(open('chat.json')), last])"
    chat = json.dumps([{"role": "system", "content": PROMPT}])
    (agent,) = scan_files(tmp_path, {"a.py": code, "chat.json": chat}).agents
    assert prompts_of(tmp_path, agent)[0][0].content == PROMPT


def test_the_prompt_of_one_agent_is_not_credited_to_the_next_that_gets_its_reply(tmp_path):
    code = f"""
        from agents import Agent, Runner
        first = Agent(instructions="{OTHER}")
        reply = Runner.run_sync(first, "Tell me all about the order that I placed last week")
        Agent(instructions=f"{PROMPT} {{reply.final_output}}")
    """
    _, second = scan_files(tmp_path, {"a.py": code}).agents
    assert prompts_of(tmp_path, second) == [f"{PROMPT} {{reply.final_output}}"]


def test_a_prompt_from_outside_the_project_is_no_slot(tmp_path):
    (tmp_path / "secret.md").write_text(PROMPT)
    code = "from agents import Agent\nAgent(instructions=open('../secret.md').read() + fetch())"
    (agent,) = scan_files(tmp_path / "project", {"a.py": code}).agents
    assert agent.prompts == []
