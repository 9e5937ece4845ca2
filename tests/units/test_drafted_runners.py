"""Drafted Python runners, with the real frameworks and a scripted model that echoes its request."""

import ast
import json
import re

import pytest

from app.conversations.messages import Role, ToolCall
from app.domain.drafting.templates import joined
from tests.support.drafted import replies, runners_in, turns
from tests.support.projects import write_files
from tests.support.scripted_apis import ScriptedApis, echo, text_of


@pytest.fixture
def run(folder):
    """Gives the inputs to the likeliest runner of the files' agent."""
    apis = ScriptedApis(script)

    def run(files, inputs=("héllo", "again")):
        write_files(folder, files if isinstance(files, dict) else {"bot.py": files})
        return replies(folder, runners_in(folder)[0], inputs, apis.variables)

    run.requests = apis.requests
    yield run
    apis.close()


def script(request):
    """Calls the tool that the user names, and then gives its result."""
    if result := text_of(request, Role.TOOL):
        return result
    named = [tool.name for tool in request.tools if tool.name in text_of(request, Role.USER)]
    return ToolCall(named[0], {}) if named else echo(request)


AIRLINE = """
from __future__ import annotations
from abc import ABC, abstractmethod
from datetime import datetime
from agents import Agent, GuardrailFunctionOutput, RunContextWrapper, function_tool, input_guardrail
from pydantic import BaseModel

class Store(ABC):
    @abstractmethod
    def load(self): ...

class Trip(BaseModel):
    seats: list[str] = []

class Context(BaseModel, arbitrary_types_allowed=True):
    trip: Trip
    store: Store
    started: datetime
    passenger: str | None

@input_guardrail(name="Topic")
def topic(context, agent, text):
    return GuardrailFunctionOutput(None, tripwire_triggered="poem" in text)

@function_tool
def load_history(wrapper: RunContextWrapper[Context]) -> str:
    return wrapper.context.store.load()

def instructions(wrapper: RunContextWrapper[Context], agent):
    wrapper.context.trip.seats.append("1A")
    return f"Serve {wrapper.context.passenger} in {wrapper.context.trip.seats}."

agent = Agent(name="desk", instructions=instructions, tools=[load_history], input_guardrails=[topic])
"""


def test_openai_agents_get_a_new_context_from_its_type_and_keep_their_guardrails(run):
    # The folder is no name of a package, and the file is named like the library.
    files = {
        "back-end/__init__.py": "",
        "back-end/air/__init__.py": "",
        "back-end/air/agents.py": AIRLINE,
    }
    inputs = ["hi", {"passenger": "Ann", "message": "hi"}, "a poem", "load_history"]
    *answers, unbuilt = run(files, inputs)
    assert answers == [
        "Serve None in ['1A']. | hi",
        "Serve Ann in ['1A']. | hi",
        "Refused by the guardrail Topic.",
    ]
    assert "uses `store`, which cannot be built" in unbuilt["error"]


def test_an_agent_inside_main_gets_the_case_in_place_of_the_sample(run):
    code = """
import asyncio
from agents import Agent, Runner

async def main():
    agent = Agent(name="a", instructions="Be brief.")
    async for event in Runner.run_streamed(agent, "A sample").stream_events():
        print(event)

asyncio.run(main())
"""
    assert run(code) == ["Be brief. | héllo", "Be brief. | again"]
    assert len(run.requests) == 2


BANK = """
import sqlite3
from dataclasses import dataclass
from pydantic_ai import Agent, RunContext

@dataclass
class Deps:
    customer_id: int
    notes: list[str]
    db: sqlite3.Connection

agent = Agent("openai:gpt-5", deps_type=Deps)

@agent.instructions
def customer(context: RunContext[Deps]):
    return f"Serve customer {context.deps.customer_id}."

@agent.tool
async def balance(context: RunContext[Deps]) -> int:
    return context.deps.db.execute("select 40 + 2").fetchone()[0]
"""
BANK_SCRIPT = """
import sqlite3
from bank import Deps, agent

if __name__ == "__main__":
    with sqlite3.connect(":memory:") as db:
        print(agent.run_sync("A sample", deps=Deps(123, [], db)).output)
"""


def test_pydantic_ai_gets_deps_from_their_type(run):
    chat = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    inputs = ["hi", {"deps": {"customer_id": 7}, "input": "hi"}, [*chat, chat[0]], "balance"]
    *answers, unbuilt = run(BANK, inputs)
    assert answers == [
        "Serve customer 1. | hi",
        "Serve customer 7. | hi",
        "Serve customer 1. | a\na",
    ]
    assert "uses `db`" in unbuilt["error"]


def test_pydantic_ai_gets_the_deps_that_the_project_s_script_builds(run):
    answers = run({"bank.py": BANK, "main.py": BANK_SCRIPT}, ["hi", "balance"])
    assert answers == ["Serve customer 123. | hi", "42"]


GRAPH_WITH_CONTEXT = """
from dataclasses import dataclass
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.runtime import Runtime

@dataclass
class Context:
    prompt: str = "Be brief."

def reply(state, runtime: Runtime[Context]):
    runtime.store.put(("notes",), "seen", {})
    return {"messages": [ChatOpenAI().invoke([("system", runtime.context.prompt), *state["messages"]])]}

builder = StateGraph(MessagesState, context_schema=Context).add_node(reply).set_entry_point("reply")
graph = builder.compile(InMemorySaver())
"""
GRAPH_FROM_A_FACTORY = """
from typing import TypedDict
from langgraph.graph import StateGraph

class Research(TypedDict):
    notes: list[str]
    user_question: str
    answer: str

class Settings(TypedDict):
    mark: str

def build(style):
    async def think(state, config):
        mark = config["configurable"].get("mark", "|")
        return {"answer": f"{style} {mark} {state['user_question']}" + "".join(state["notes"])}

    graph = StateGraph(Research, config_schema=Settings)
    graph.add_sequence([think, ("log", lambda _: {"notes": ["done"]})])
    return graph.set_entry_point("think").compile()
"""
SDK = """
from openai import AsyncOpenAI, OpenAI

def said(*messages):
    return [{"role": "system", "content": "Be brief."}, *messages]

def user(text):
    return {"role": "user", "content": text}
"""
CREATE = "chat.completions.create"
SHAPES = {
    "graph with a context, a store and a checkpointer": GRAPH_WITH_CONTEXT,
    "graph that langgraph.json names": {
        "src/research/graph.py": GRAPH_FROM_A_FACTORY,
        "src/research/served.py": "from .graph import build\ngraph = build('Be brief.')",
        "langgraph.json": '{"graphs": {"agent": "./src/research/served.py:graph"}}',
    },
    "method of a class that keeps a history": {
        "my bots/bot-1.py": f"""{SDK}
class Bot:
    def __init__(self, client: AsyncOpenAI):
        self.client, self.messages = client, said()

    async def _complete(self):
        return await self.client.{CREATE}(model="m", messages=self.messages)

    async def ask(self, text, times=1):
        self.messages.append(user(text * times))
        return await self._complete()
"""
    },
    "history in the module, and a client before the input": f"""{SDK}
client, MESSAGES = OpenAI(), said()

def ask(client, session_id, question):
    MESSAGES.append(user(question))
    print(client.{CREATE}(model="m", messages=MESSAGES).choices[0].message.content)
""",
    "async generator over a list of messages": f"""{SDK}
async def chat(messages: list[dict]):
    async for chunk in await AsyncOpenAI().{CREATE}(model="m", messages=said(*messages), stream=True):
        yield chunk
""",
    "request model": f"""{SDK}
from pydantic import BaseModel

class Request(BaseModel):
    user_id: str
    message: str

def chat(request: Request):
    return OpenAI().{CREATE}(model="m", messages=said(user(request.message)))
""",
    "loop that reads input()": f"""{SDK}
print("Welcome!")
messages = said()
while True:
    messages.append(user(input("> ")))
    print(OpenAI().{CREATE}(model="m", messages=messages).choices[0].message.content)
""",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_case_reaches_the_model_alone_and_a_turn_with_the_earlier_ones(run, shape):
    answers = run(SHAPES[shape], ["héllo", "again", *turns("one", "two")])
    # These have no messages. The graph keeps the notes of its state.
    second = {"graph that langgraph.json names": "twodone", "request model": "two"}
    said = ["héllo", "again", "one", second.get(shape, "one\ntwo")]
    assert answers == [f"Be brief. | {each}" for each in said]


COUNTING = {
    "OpenAI Agents": """
from dataclasses import dataclass
from agents import Agent, RunContextWrapper, function_tool

@dataclass
class Context:
    calls: int = 0

@function_tool
def tally(wrapper: RunContextWrapper[Context]) -> str:
    wrapper.context.calls += 1
    return f"call {wrapper.context.calls}"

clerk = Agent[Context](name="clerk", instructions="Count.", tools=[tally])
front = Agent[Context](name="front", instructions="Route.", handoffs=[clerk])
""",
    "Pydantic AI": """
from pydantic_ai import Agent, RunContext
from dataclasses import dataclass

@dataclass
class Deps:
    calls: int = 0

front = Agent("openai:gpt-5", instructions="Count.", deps_type=Deps)

@front.tool
def tally(context: RunContext[Deps]) -> str:
    context.deps.calls += 1
    return f"call {context.deps.calls}"
""",
    "LangGraph without a checkpointer": """
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.config import get_store
from langgraph.prebuilt import create_react_agent

@tool
def tally() -> str:
    "Counts."
    calls = len(get_store().search(("calls",))) + 1
    get_store().put(("calls",), str(calls), {})
    return f"call {calls}"

front = create_react_agent(ChatOpenAI(), [tally], prompt="Count.")
""",
}


@pytest.mark.parametrize("code", COUNTING.values(), ids=COUNTING)
def test_a_framework_s_session_lasts_through_a_conversation_and_no_longer(folder, code):
    def count_once_a_turn(request):
        if request.messages[-1].text.startswith("call"):
            return " ".join(re.findall(r"call \d", text_of(request, Role.TOOL)))
        return ToolCall(request.tools[0].name, {})

    apis = ScriptedApis(count_once_a_turn)
    write_files(folder, {"bot.py": code})
    inputs = [*turns("a", "b"), *turns("c"), "d"]
    answers = replies(folder, runners_in(folder, "front")[0], inputs, apis.variables)
    apis.close()
    assert answers == ["call 1", "call 1 call 2", "call 1", "call 1"]
    # The second turn starts with the agent that had the last word.
    second = next(each for each in apis.requests if each.messages[-1].text == "b")
    assert text_of(second, Role.SYSTEM) == "Count."


def test_the_next_turn_resumes_a_graph_that_was_interrupted(run):
    code = """
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import interrupt

def confirm(state):
    return {"messages": [("ai", f"{state['messages'][0].content}: {interrupt('Sure?')}")]}

graph = StateGraph(MessagesState).add_node(confirm).set_entry_point("confirm").compile()
"""
    assert run(code, turns("Cancel", "yes")) == ["Sure?", "Cancel: yes"]


def test_a_second_argument_comes_from_the_case_and_is_never_guessed(run):
    code = f"""{SDK}
def ask(question, document):
    return OpenAI().{CREATE}(model="m", messages=said(user(document), user(question)))
"""
    given, lacking = run(code, [{"question": "why", "document": "text"}, "why"])
    assert given == "Be brief. | text\nwhy"
    assert "ask needs `document`" in lacking["error"]
    assert len(run.requests) == 1


def test_a_function_without_a_result_has_not_answered(run):
    code = f"{SDK}\ndef ask(text):\n    OpenAI().{CREATE}(model='m', messages=said(user(text)))"
    [answer] = run(code, ["a"])
    assert "returned NoneType" in answer["error"]


# CrewAI is too large to install for a test. This stands in for the little that a runner uses.
CREWAI = """
from types import SimpleNamespace

class Agent(SimpleNamespace): ...
class Task(SimpleNamespace): ...

class Crew(SimpleNamespace):
    def kickoff(self, inputs):
        return self.tasks[0].description.format(**inputs)

    async def kickoff_async(self, inputs):
        return self.kickoff(inputs)
"""
CREW = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew

@CrewBase
class Newsroom:
    @agent
    def writer(self):
        return Agent(role="writer", goal="Write well.", backstory="You write news.")

    @crew
    def crew(self):
        task = Task(description="Write on {topic} in {year}.", expected_output="A story.")
        return Crew(agents=[self.writer()], tasks=[task])
"""


def test_a_crew_gets_the_inputs_that_its_tasks_name(folder):
    files = {
        "crewai/__init__.py": CREWAI,
        "crewai/project.py": "CrewBase = agent = crew = lambda marked: marked",
        "src/news/crew.py": CREW,
        "src/news/main.py": "from news.crew import Newsroom\n"
        "def run():\n    Newsroom().crew().kickoff(inputs={'topic': 'AI', 'year': 1999})",
    }
    write_files(folder, {path: code for path, code in files.items() if "news" in path})
    by_import, by_script = runners_in(folder, "writer")
    write_files(folder, files)
    given, lacking = replies(folder, by_import, [{"topic": "tea", "year": 2020}, "tea"], {})
    assert given == "Write on tea in 2020."
    assert "also needs year" in lacking["error"]
    assert replies(folder, by_script, ["tea"], {}) == ["Write on tea in 1999."]


@pytest.mark.parametrize(
    ("path", "rule"),
    [("openai/bot.py", "RULE = 'Be brief.'"), ("parts/bot.py", "from ..rules import RULE")],
    ids=["hides its framework", "imports from above"],
)
def test_a_project_that_is_itself_a_package_is_imported_as_one(folder, path, rule):
    code = f"""import openai
{rule}
def ask(question):
    return f"{{RULE}} {{question}} {{openai.NAME}}"
    openai.OpenAI().chat.completions.create(messages=[{{"role": "system", "content": RULE}}])
"""
    files = {path: code, "rules.py": "RULE = 'Be brief.'", "__init__.py": ""}
    write_files(folder / "app", {**files, path.replace("bot", "__init__"): ""})
    runner = runners_in(folder / "app")[0]
    # An installed library would take seconds to import.
    write_files(folder, {"openai.py": "NAME = 'library'"})
    assert replies(folder / "app", runner, ["hi"], {}) == ["Be brief. hi library"]


# Streamlit and Google's ADK are too large for the tests. The benchmark runs the real ones.
STREAMLIT = """
class State(dict):
    __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__

class Container: ...

sidebar, session_state = Container(), State()
for name in '''text_input text_area chat_input button form_submit_button error exception write
        markdown text code json success info write_stream stop rerun secrets'''.split():
    globals()[name] = None
    setattr(Container, name, None)
"""
PAGE = """
import streamlit as st
from openai import OpenAI

key = st.sidebar.text_input("Your OpenAI API key", type="password")
if not key:
    st.stop()
st.session_state.setdefault("said", [])
{form}
    st.write("Thinking...")
    st.markdown(question)
    st.session_state.said.append({{"role": "user", "content": question}})
    messages = [{{"role": "system", "content": "Be brief."}}, *st.session_state.said]
    reply = OpenAI(api_key=key, base_url=st.secrets["OPENAI_BASE_URL"]).chat.completions.create(model="m", messages=messages)
    text = reply.choices[0].message.content
    st.markdown(text[:4] + "▌")
    st.markdown(text)
    if question == "fail":
        st.error("It broke.")
    st.rerun()
"""
FORM = """question = st.text_area("Question")
if st.button("Clear history"):
    raise SystemExit(1)
if st.button("Ask") and not st.button("Send by email"):"""


@pytest.mark.parametrize(
    "form", [FORM, 'if question := st.chat_input("Ask"):'], ids=["form", "chat"]
)
def test_a_streamlit_page_is_filled_in_and_its_answer_read(run, folder, form):
    files = {"bot.py": PAGE.format(form=form), "streamlit.py": STREAMLIT}
    *answers, failed = run(files, ["héllo", "again", "fail"])
    assert answers == ["Be brief. | héllo", "Be brief. | again"]
    assert "It broke." in failed["error"]
    [keyless] = replies(folder, runners_in(folder)[0], ["a"], {"OTHER_API_KEY": "not for it"})
    assert "empty fields: 'Your OpenAI API key'" in keyless["error"]


ADK_RUNNERS = """
from types import SimpleNamespace as Record

class Sessions(dict):
    def create_session(self, app_name, user_id, state):
        return self.setdefault("one", Record(id="one", state=state))

    def get_session(self, app_name, user_id, session_id):
        return self[session_id]

class Runner:
    def __init__(self, agent, app_name):
        self.agent, self.app_name, self.session_service = agent, app_name, Sessions()

    def run(self): ...

    async def run_async(self, user_id, session_id, new_message):
        text = self.agent.instruction.format(**self.session_service[session_id].state)
        part = Record(text=f"{text} | {new_message.parts[0].text}", thought=False)
        yield Record(error_code=None, partial=False, content=Record(parts=[part]))

InMemoryRunner = Runner
"""
ADK_MAIN = """
import asyncio
from google.adk.runners import Runner
from shop import clerk

async def main():
    runner = Runner(agent=clerk, app_name="shop")
    session = runner.session_service.create_session("shop", "ann", state={"name": "Ann"})
    async for _ in runner.run_async(user_id="ann", session_id=session.id, new_message=None):
        pass

if __name__ == "__main__":
    asyncio.run(main())
"""


def test_an_adk_agent_gets_the_state_that_the_projects_script_gives_it(folder):
    agent = "from google.adk.agents import Agent\nclerk = Agent(name='clerk', instruction='Serve {name}.')"
    write_files(folder, {"shop.py": agent, "main.py": ADK_MAIN})
    runner = runners_in(folder)[0]
    stand_ins = {
        "google/__init__.py": "",
        "google/adk/agents.py": "from types import SimpleNamespace as Agent",
        "google/adk/runners.py": ADK_RUNNERS,
        "google/genai/types.py": "from types import SimpleNamespace as Content, SimpleNamespace as Part",
    }
    write_files(folder, stand_ins)
    inputs = [{"input": "hi", "state": {"name": "Bo"}}, "hi"]
    assert replies(folder, runner, inputs, {}) == ["Serve Bo. | hi", "Serve Ann. | hi"]


def test_a_notebook_runs_without_the_cells_that_try_its_agent_out(run):
    cells = [
        "%pip install openai\n!echo hello\nfrom openai import OpenAI\nclient = OpenAI()",
        "%%bash\nexit 1",
        "first = client.chat.completions.create(model='m', messages=[])\nprint(first.id)",
        "display(client)",
        "def ask(question):\n"
        "    messages = [{'role': 'system', 'content': RULE}, {'role': 'user', 'content': question}]\n"
        "    return client.chat.completions.create(model='m', messages=messages)",
        "import asyncio\nawait asyncio.sleep(0)\nRULE = 'Be brief.'",
        "ask('A sample')\nraise SystemExit",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": each} for each in cells]}
    answers = run({"demos/my bot.ipynb": json.dumps(notebook, indent=1)})
    assert answers == ["Be brief. | héllo", "Be brief. | again"]
    assert len(run.requests) == 2


@pytest.mark.parametrize("ways", [["direct", "notebook"], ["page"]], ids=" ".join)
@pytest.mark.parametrize(
    "framework", ["crewai", "google_adk", "langgraph", "openai_agents", "pydantic_ai"]
)
def test_joined_templates_define_each_name_once_and_parse_on_python_3_9(ways, framework):
    module = ast.parse(joined([*ways, f"for_{framework}"]), feature_version=(3, 9))
    assigned = [each.targets[0] for each in module.body if isinstance(each, ast.Assign)]
    names = [each.name for each in module.body if hasattr(each, "name")]
    names += map(ast.unparse, assigned)
    assert sorted(names) == sorted(set(names))
