"""What counts as an agent, and where."""

import json

import pytest

from app.scanner.codebase import is_test
from app.scanner.detection import detector
from app.scanner.resolution import resolver
from app.scanner.scanning import distinct_names
from tests.support.scans import prompts_of, scan_files

AGENT = "from agents import Agent\nbot = Agent(name='Bot', instructions='Help the user.')\n"


def sites(result):
    return [(agent.name, agent.path, agent.line) for agent in result.agents]


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "class Agent: ...\nAgent(name='x', instructions='Help the user.')"},
        {"a.py": "from mesa import Agent\nclass Wolf(Agent): ...\nWolf(1)\nAgent(2)"},
        {"a.py": AGENT, "agents.py": "class Agent: ..."},
        {
            "a.py": AGENT,
            "src/agents/__init__.py": "from .b import *",
            "src/agents/b.py": "class Agent: ...",
        },
        {"a.py": "from agents.registry import Agent\nAgent(name='x')"},
        {"a.py": "from agents import Agent\ndef f(Agent): Agent(name='x')"},
        {"a.py": "from agents import Agent\n# Agent(name='x')\ntext = 'Agent()'\nx: Agent"},
        {
            "a.py": "import openai\nfrom twilio.rest import Client\n"
            "Client().messages.create(body='Hi there all')"
        },
        {"a.py": "def ask(c, messages): c.chat.completions.create(model='m', messages=messages)"},
        {"a.ts": "import { Agent } from 'https'\nimport 'ai'\nnew Agent({ keepAlive: true })"},
        {"a.ts": "import { tool } from '@anthropic-ai/claude-agent-sdk'\ndb.query('SELECT a b c')"},
        {"tests/a.py": AGENT, "test_a.py": AGENT, "a.spec.ts": "require('ai').streamText({})"},
    ],
)
def test_lookalikes_are_no_agents(tmp_path, files):
    assert scan_files(tmp_path, files).agents == []


def test_nothing_is_run(tmp_path):
    assert scan_files(tmp_path, {"a.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{AGENT}"}).agents
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("own", ["agents/other.py", "app/agents/__init__.py", "app/agents.py"])
def test_a_local_package_named_agents_does_not_hide_the_framework(tmp_path, own):
    assert len(scan_files(tmp_path, {own: "x = 1", "app/main.py": AGENT}).agents) == 1


def test_constructors_are_followed_through_aliases_and_re_exports(tmp_path):
    files = {
        "lib/base.py": "import functools, agents\nBot = agents.Agent\n"
        "Fast = functools.partial(Bot, model='m-1')",
        "lib/__init__.py": "from .base import *",
        "a.py": "from lib import Fast as Quick\n\nQuick(name='py')",
        "web/tsconfig.json": '{"compilerOptions": {"paths": {"#x/*": ["./src/*"],}}} // aliases',
        "web/src/lib/base.ts": "export { Agent as Bot } from '@mastra/core/agent'",
        "web/src/lib/index.ts": "export * from './base.js'",
        "web/b.tsx": "import { Bot } from '#x/lib'\nnew Bot({ name: 'ts' })\nconst e = <p>hi</p>",
    }
    result = scan_files(tmp_path, files)
    assert sites(result) == [("py", "a.py", 3), ("ts", "web/b.tsx", 2)]
    assert result.agents[0].model == "m-1"


def test_a_subclass_is_an_agent_where_its_instructions_are_written(tmp_path):
    base = """
        from agents import Agent
        class Logged(Agent[Context]):
            def __init__(self, brief, **options):
                super().__init__(instructions=brief, **options)
        class Fixed(Logged):
            def __init__(self):
                super().__init__("Refund small orders.", name="refunds")
    """
    use = "from base import *\nLogged('Sell the plans.', name='sales')\nFixed()\nFixed()"
    result = scan_files(tmp_path, {"base.py": base, "use.py": use})
    assert sites(result) == [("refunds", "base.py", 7), ("sales", "use.py", 2)]
    assert [prompts_of(tmp_path, agent) for agent in result.agents] == [
        ["Refund small orders."],
        ["Sell the plans."],
    ]


def test_each_caller_of_a_factory_that_gives_its_own_instructions_is_an_agent(tmp_path):
    factory = """
        from agno.agent import Agent
        def make(name, instructions):
            return Agent(name=name, instructions=instructions)
        def make_writer(model):
            return Agent(name="writer", model=model, instructions="Write it up.")
    """
    use = """
        from factory import make, make_writer
        make("sales", "Sell the plans.")
        make("refunds", instructions="Refund small orders.")
        make_writer(fast), make_writer(slow)
    """
    assert sites(scan_files(tmp_path, {"factory.py": factory, "use.py": use})) == [
        ("writer", "factory.py", 5),
        ("sales", "use.py", 2),
        ("refunds", "use.py", 3),
    ]


def test_a_function_that_calls_a_model_is_one_agent_and_a_wrapper_is_none(tmp_path):
    code = """
        from anthropic import Anthropic
        class Model:
            def __init__(self):
                self.client = Anthropic()
            def ask(self, system, text):
                return self.client.messages.create(model="m-1", system=system, messages=text)
        def triage(text):
            Model().ask("Route the ticket.", text)
            return Model().ask("Check the route.", text)
        def summarise(text):
            return Model().ask("Summarise the thread.", text)
    """
    result = scan_files(tmp_path, {"a.py": code})
    assert sites(result) == [("triage", "a.py", 7), ("summarise", "a.py", 10)]
    assert prompts_of(tmp_path, result.agents[0]) == ["Route the ticket.", "Check the route."]


ASK = "client.responses.create(model='m', instructions={})"


@pytest.mark.parametrize(
    ("base", "member"),
    [
        (f"def run(self): {ASK.format('self.brief')}", "brief = {}"),
        (f"def run(self): {ASK.format('self.brief')}", "def __init__(self): self.brief = {}"),
        ("def run(self): Agent(instructions=self.brief())", "def brief(self): return {}"),
    ],
)
def test_each_subclass_that_gives_a_base_class_its_instructions_is_an_agent(tmp_path, base, member):
    files = {
        "base.py": f"from agents import Agent\nclass Base:\n  {base}",
        "team.py": "from base import Base\nclass Middle(Base): ...\n"
        f"class Writer(Middle):\n  {member.format(repr('Write well.'))}\n"
        f"class Critic(Base):\n  {member.format(repr('Find faults.'))}",
    }
    result = scan_files(tmp_path, files)
    assert sites(result) == [("Writer", "team.py", 3), ("Critic", "team.py", 5)]
    assert prompts_of(tmp_path, result.agents[0]) == ["Write well."]


@pytest.mark.parametrize("parameter", ["llm", "llm: Base", "llm: Asks"])
def test_a_wrapper_that_is_passed_in_is_followed_to_its_callers(tmp_path, parameter):
    code = f"""
        def write({parameter}): llm.ask("Write well.")
        def review({parameter}): llm.ask(system="Find faults.")
        def other(oracle): oracle.ask("Is it so?", "yes", "no")
        class Asks(Protocol):
            def ask(self, system): ...
        class Base:
            def ask(self, system): ...
        class Model(Base):
            def ask(self, system): {ASK.format("system")}
    """
    assert [agent.name for agent in scan_files(tmp_path, {"a.py": code}).agents] == [
        "write",
        "review",
    ]


def test_the_callers_of_a_wrapper_are_agents_wherever_their_instructions_come_from(tmp_path):
    code = f"""
        def ask(system):
            if is_old:
                return client.responses.create(model="m", input=system)
            return {ASK.format("system")}
        def ask_twice(system): return ask(system), ask(system)
        def write(): ask("Write it very well.")
        def rewrite(): ask_twice("Write it once again.")
        def review(): ask(database.prompt())
    """
    agents = scan_files(tmp_path, {"a.py": code}).agents
    assert [agent.name for agent in agents] == ["write", "rewrite", "review"]


def test_a_script_that_goes_on_with_one_conversation_has_one_agent(tmp_path):
    turns = "".join(f"reply_{n} = {ASK.format('BRIEF')}\n" for n in range(3))
    assert len(scan_files(tmp_path, {"a.py": f"BRIEF = 'Be kind.'\n{turns}"}).agents) == 1


@pytest.mark.parametrize(
    "code",
    [
        "from autogen import ConversableAgent\nConversableAgent('human', llm_config=False)",
        "import langchain_core\ndef f(model): model.invoke('What is the time in Rome?')",
        "import langchain_core\ndef f(graph): graph.invoke([('system', 'Be kind.')])",
    ],
)
def test_what_gives_no_model_instructions_is_no_agent(tmp_path, code):
    assert scan_files(tmp_path, {"a.py": code}).agents == []


def test_a_graph_is_one_agent_with_the_prompts_of_its_nodes(tmp_path):
    nodes = """
        from langchain_core.messages import SystemMessage
        def plan(state):
            return llm.invoke([SystemMessage(content="Plan the steps.")] + state["messages"])
        def make_writer(client):
            def write(data):
                return _draft(client)
            return write
        def _draft(client):
            client.responses.create(model="m", instructions="Write the answer.")
    """
    graph = """
        from langgraph.graph import StateGraph
        import nodes
        def build():
            support = StateGraph(State)
            support.add_node(nodes.plan).add_node("write", nodes.make_writer(client))
            return support
    """
    (agent,) = scan_files(tmp_path, {"nodes.py": nodes, "graph.py": graph}).agents
    assert (agent.name, agent.line) == ("support", 4)
    assert prompts_of(tmp_path, agent) == ["Plan the steps.", "Write the answer."]


def test_crewai_agents_are_found_once_whether_or_not_code_names_them(tmp_path):
    entry = "{}:\n  role: Analyst\n  goal: Find facts\n  backstory: You read every source.\n"
    crew = """
        from crewai import Agent
        class Crew:
            def researcher(self):
                return Agent(config=self.agents_config["researcher"])
    """
    files = {
        "crew.py": crew,
        "config/agents.yaml": entry.format("researcher") + entry.format("spare"),
    }
    result = scan_files(tmp_path, files)
    assert sites(result) == [("researcher", "crew.py", 4), ("spare", "config/agents.yaml", 5)]
    assert next((site.slot, site.line) for site in result.agents[0].prompts) == (
        "config/agents.yaml#researcher.backstory",
        4,
    )


@pytest.mark.parametrize("as_list", [True, False])
def test_a_notebook_s_agent_is_at_its_line_in_the_file(tmp_path, as_list):
    sources = [
        "%pip install x\nfrom agents import Agent",
        "def (",
        "!ls\nAgent(instructions='Be kind.')",
    ]
    cells = [
        {"cell_type": "code", "source": source.splitlines(True) if as_list else source}
        for source in sources
    ]
    notebook = json.dumps({"cells": cells}, indent=1)
    result = scan_files(tmp_path, {"a.ipynb": notebook})
    (agent,) = result.agents
    assert "Agent(instructions" in notebook.split("\n")[agent.line - 1]
    assert prompts_of(tmp_path, agent) == ["Be kind."]
    assert "the rest was read" in result.skipped[0].reason


def test_syntax_newer_than_the_running_python_is_read(tmp_path):
    code = f'type X[T] = list[T]\ndef f[T](x: T): return f"{{x["a"]}}"\n{AGENT}'
    assert len(scan_files(tmp_path, {"a.py": code}).agents) == 1


def test_a_binding_has_the_model_the_tools_and_their_files(tmp_path):
    code = """
        import os
        from agno.agent import Agent
        from agno.models.openai import OpenAIChat
        from agno.tools.web import WebTools
        from orders import lookup
        BASICS = [WebTools()]
        Agent(model=OpenAIChat(id=os.getenv("MODEL", "gpt-5")), tools=[*BASICS, lookup])
    """
    (agent,) = scan_files(tmp_path, {"shop.py": code, "orders.py": "def lookup(): ..."}).agents
    assert (agent.name, agent.model, agent.tools) == ("shop", "gpt-5", ["WebTools", "lookup"])
    assert "orders.py" in agent.tool_paths


def test_agents_of_one_name_are_told_apart(tmp_path):
    agents = scan_files(
        tmp_path, {"x/a/m.py": AGENT, "x/b/m.py": AGENT * 2, "x/c.py": AGENT}
    ).agents
    assert distinct_names(agents) == ["a/m.py:Bot", "b/m.py:Bot", "b/m.py:Bot~2", "c.py:Bot"]


@pytest.mark.parametrize(
    "table",
    [
        '[agents.Bot]\nrun = "make serve"',
        '[agents.router]\nrun = "python ./bot/agent.py"',
        '[agents.router]\nprompts = ["./bot/agent.py"]',
        '[agents."agent.py:Bot"]\nrun = "python a.py"',
        '[agents.router]\nprompts = ["bot/agent.py#bot.instructions"]',
    ],
)
def test_a_declaration_refines_the_detected_agent_and_adds_no_second(tmp_path, table):
    files = {"a.py": AGENT.replace("Bot", "Other"), "bot/agent.py": AGENT, "ratchet.toml": table}
    declared, other = scan_files(tmp_path, files).agents
    assert declared.config
    assert [(site.slot, site.line) for site in declared.prompts] == [
        ("bot/agent.py#bot.instructions", 2)
    ]
    assert other.name == "Other"


def test_what_cannot_be_read_is_skipped_with_a_reason_and_the_scan_goes_on(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / "outside.py").write_text(AGENT)
    for name, target in {"loop": "loop", "self": ".", "out.py": "../outside.py"}.items():
        (project / name).symlink_to(target)
    result = scan_files(
        project,
        {
            "latin.py": f"# café\n{AGENT}".encode("latin-1"),
            "wide.py": AGENT.encode("utf-16"),
            "bad.py": "x = 1\ndef (",
            "blob.py": b"\0\1\2" + AGENT.encode(),
            "huge.py": AGENT + "#" * 2**20,
            "deep.py": f"{AGENT}x = {'[' * 3000}{']' * 3000}",
            "broken.ipynb": "{",
            "bundle.js": "require('ai').streamText({});" * 100,
            "node_modules/a.py": AGENT,
            "env/pyvenv.cfg": "",
            "env/a.py": AGENT,
        },
    )
    assert [agent.path for agent in result.agents] == ["latin.py", "wide.py"]
    assert {skipped.path: skipped.reason.partition(":")[0] for skipped in result.skipped} == {
        "bad.py": "a syntax error in line 2",
        "blob.py": "binary",
        "broken.ipynb": "not a notebook",
        "bundle.js": "minified",
        "deep.py": "too deep a nesting",
        "env": "third-party code",
        "huge.py": "larger than 1 MiB",
        "loop": "a link that loops or leads nowhere",
        "node_modules": "third-party code",
        "out.py": "a link out of the project",
        "self": "a link within the project",
    }


def test_code_that_refers_to_itself_or_branches_without_end_still_ends(tmp_path):
    doubling = "".join(f"def f{n}(x): return f{n + 1}(x + x) + f{n + 1}(x)\n" for n in range(60))
    files = {
        "a.py": f"from agents import Agent\nfrom b import P\n{doubling}"
        "Agent(instructions=P + f0('a'))",
        "b.py": "from c import P",
        "c.py": "from b import *\nclass A(A): ...",
    }
    assert len(scan_files(tmp_path, files).agents) == 1


def test_files_that_are_small_but_vast_to_read_still_end(tmp_path):
    keys = ", ".join(f"k{n}: *all" for n in range(50))
    files = {
        "a.py": "from agents import Agent\nAgent(instructions=open('all.yaml'), name=[1]['²'])",
        "all.yaml": f"&all {{{keys}}}",
        "b.ts": "import { streamText } from 'ai'\nstreamText({})",
        "tsconfig.json": "/* " * 100_000,
        "package.json": '"' + '\\"' * 100_000,
    }
    result = scan_files(tmp_path, files)
    assert (len(result.agents), result.skipped) == (2, [])


def test_a_file_with_too_many_ways_through_it_keeps_its_agents_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(resolver, "_STEPS_PER_FILE", 5000)
    layers = "".join(f"def f{n + 1}(p):\n" + f"  f{n}(p)\n" * 100 for n in range(3))
    code = f"{AGENT}def f0(p): Agent(instructions=p)\n{layers}"
    result = scan_files(tmp_path, {"a.py": code, "b.py": AGENT})
    assert [agent.path for agent in result.agents] == ["a.py", "a.py", "b.py"]
    assert [(each.path, each.reason) for each in result.skipped] == [
        ("a.py", "too intricate to follow in full")
    ]


def test_a_failure_of_the_scanner_costs_only_that_call(tmp_path, monkeypatch):
    describe = detector.describe
    monkeypatch.setattr(
        detector, "describe", lambda r, d: 1 / 0 if d.site.path == "a.py" else describe(r, d)
    )
    result = scan_files(tmp_path, {"a.py": AGENT, "b.py": AGENT})
    assert [agent.path for agent in result.agents] == ["b.py"]
    assert result.skipped[0].reason == "the scanner failed on it with ZeroDivisionError"


def test_odd_cells_do_not_cost_a_notebook_its_agents(tmp_path):
    cells = [{"cell_type": "code"}, {"cell_type": "code", "source": f"files = !ls\n{AGENT}"}]
    assert len(scan_files(tmp_path, {"a.ipynb": json.dumps({"cells": cells})}).agents) == 1


def test_a_prompt_s_line_that_looks_like_a_notebook_s_magic_stays_as_it_is(tmp_path):
    source = "!ls\nfrom agents import Agent\nAgent(instructions='''Be kind.\n! Never lie.''')"
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": source}]})
    (agent,) = scan_files(tmp_path, {"a.ipynb": notebook}).agents
    assert prompts_of(tmp_path, agent) == ["Be kind.\n! Never lie."]


def test_a_test_s_data_counts_as_a_test_which_go_never_edits():
    for path in ("prompt.test.txt", "a/chat.spec.json", "tests/prompt.txt", "test_a.py"):
        assert is_test(path), path
    assert not is_test("prompts/latest.txt")
