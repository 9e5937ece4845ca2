"""Systems as the scan shows them, and the one that a command takes by default."""

import json

import pytest
from click.testing import CliRunner

from app.interfaces.cli.lookups import entry_agents
from app.interfaces.cli.scan import scan
from tests.support.scans import scan_files

HANDOFFS = {
    "desks.py": """
from agents import Agent, Runner, input_guardrail
checker = Agent(name="checker", instructions="Is it safe?")

@input_guardrail
async def safe(context, agent, text): return await Runner.run(checker, text)

def desk(name, text): return Agent(name=name, instructions=text)
front = Agent(name="front", instructions="Route.", input_guardrails=[safe])
seats = desk("seats", "Move people.")
bags = desk("bags", "Find bags.")
writer = Agent(name="writer", instructions="Write.")
""",
    "wiring.py": """
from agents import Runner, handoff
from desks import bags, front, seats, writer
front.handoffs = [seats, handoff(agent=bags)]
seats.handoffs.append(front)
bags.handoffs += [front]
bags.tools.append(writer.as_tool("write", "Writes letters."))

def respond(name, text): return Runner.run({"s": seats, "b": bags}[name], text)
""",
}
SYSTEMS = {
    "openai-agents": (
        HANDOFFS,
        "front guardrail checker; front handoff seats; front handoff bags; seats handoff front; "
        "bags handoff front; bags tool writer",
    ),
    "openai-agents.js": (
        {
            "a.ts": """
import { Agent, handoff } from "@openai/agents";
const seats = new Agent({ name: "seats", instructions: "Move people." });
const triage = Agent.create({ name: "triage", instructions: "Route.", handoffs: [handoff(seats)] });
seats.handoffs.push(triage);
"""
        },
        "triage handoff seats; seats handoff triage",
    ),
    "langgraph": (
        {
            "flow.py": """
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.types import Command
search = create_react_agent("m", [], prompt="Search.")
critic = create_react_agent("m", [], prompt="Judge.")
def review(state): return Command(update=critic.invoke(state), goto="search")
def route(state): return "review" if state else END
builder = StateGraph(dict)
builder.add_node("search", search).add_node(review)
builder.add_edge(START, "search")
builder.add_conditional_edges("search", route)
"""
        },
        "flow runs search; search next review; review runs critic; review next search",
    ),
    "supervisor": (
        {
            "a.py": """
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
sums = create_react_agent("m", [], prompt="Add.", name="sums")
boss = create_supervisor([sums], prompt="Manage.")
"""
        },
        "boss handoff sums",
    ),
    "crewai": (
        {
            "a.py": """
from crewai import Agent, Crew, Task
writer = Agent(role="writer", goal="Write.")
editor = Agent(role="editor", goal="Edit.")
draft = Task(description="Write a story.", agent=writer)
cut = Task(description="Shorten it.", agent=editor)
news = Crew(agents=[writer, editor], tasks=[draft, cut])
"""
        },
        "news runs draft; draft next cut; draft runs writer; cut runs editor",
    ),
    "adk": (
        {
            "a.py": """
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools.agent_tool import AgentTool
a = LlmAgent(name="a", instruction="First.")
b = LlmAgent(name="b", instruction="Second.")
c = LlmAgent(name="c", instruction="Aside.")
steps = SequentialAgent(name="steps", sub_agents=[a, b])
root_agent = LlmAgent(name="root", instruction="Route.", sub_agents=[steps], tools=[AgentTool(c)])
"""
        },
        "root handoff steps; root tool c; steps runs a; a next b",
    ),
    "pydantic-ai": (
        {
            "a.py": """
from pydantic_ai import Agent
picker = Agent("m", instructions="Pick.")
joker = Agent("m", instructions="Joke.")
polisher = Agent("m", instructions="Polish.")
@picker.tool
async def jokes(context): return await joker.run("Five")
def entertain(topic): return polisher.run_sync(picker.run_sync(topic).output)
def demo(): joker.run_sync("One"), polisher.run_sync("Two")
"""
        },
        "entertain runs picker; picker next polisher; picker tool joker",
    ),
    "mastra": (
        {
            "a.ts": """
import { Agent } from "@mastra/core/agent";
import { createStep, createWorkflow } from "@mastra/core/workflows";
const finder = new Agent({ name: "finder", instructions: "Find." });
const lead = new Agent({ name: "lead", instructions: "Lead.", agents: { finder } });
const writerAgent = new Agent({ name: "writer", instructions: "Write." });
const write = createStep({ id: "write", execute: ({ mastra }) =>
  mastra.getAgent("writerAgent").generate("x") });
export const flow = createWorkflow({ id: "report" }).then(createStep(lead)).then(write).commit();
"""
        },
        "report runs lead; lead tool finder; lead next write; write runs writer",
    ),
    "vercel": (
        {
            "a.ts": """
import { generateText, tool, ToolLoopAgent } from "ai";
const research = new ToolLoopAgent({ instructions: "Research." });
function summarise(text) { return generateText({ system: "Summarise.", prompt: text }); }
export const helper = new ToolLoopAgent({ instructions: "Help.", tools: {
  dig: tool({ execute: ({ task }) => research.generate({ prompt: task }) }),
  sum: tool({ execute: ({ text }) => summarise(text) }),
} });
"""
        },
        "helper tool research; helper tool summarise",
    ),
}


@pytest.mark.parametrize(("files", "links"), SYSTEMS.values(), ids=SYSTEMS)
def test_a_system_has_one_entry_and_its_links(tmp_path, files, links):
    found = scan_files(tmp_path, files)
    [entry] = [agent for agent in (*found.agents, *found.teams) if agent.is_entry]
    assert entry.name == links.split()[0]
    shown = {f"{link.source} {link.kind} {link.target}" for link in entry.system.links}
    assert shown == set(links.split("; "))
    prompts = {site for agent in found.agents if agent.name != "checker" for site in agent.prompts}
    assert prompts == {site for site in entry.slots if not site.role.is_description}


def test_the_scan_prints_the_system_and_keeps_its_fields(tmp_path):
    scan_files(tmp_path, HANDOFFS)
    text = CliRunner().invoke(scan, [str(tmp_path)]).output
    assert "front: 4 agents, 5 prompts\n├─ hands off to seats\n│  └─ hands off to front\n" in text
    listed = json.loads(CliRunner().invoke(scan, [str(tmp_path), "--json"]).output)["agents"]
    [front] = [agent for agent in listed if agent["is_entry"]]
    assert front["prompts"] == [
        {"path": "desks.py", "line": 8, "slot": "desks.py#front.instructions"}
    ]
    assert {"name": "checker", "kind": "guardrail"} in front["system"]["nodes"]
    assert (front["slots"][-1]["name"], front["slots"][-1]["kind"]) == ("write", "tool description")


@pytest.mark.parametrize(
    ("systems", "chosen"),
    [(["abc"], "a"), (["abc", "d"], "a"), (["ab", "c", "d"], "acd"), (["abc", "de"], "ad")],
)
def test_a_command_takes_the_main_system_and_else_offers_the_entries(systems, chosen):
    agents = [
        {"id": name, "is_entry": name == members[0], "system": None}
        | (
            {"system": {"nodes": [{"agent_id": it} for it in members]}}
            if name == members[0]
            else {}
        )
        for members in systems
        for name in members
    ]
    assert "".join(agent["id"] for agent in entry_agents(agents)) == chosen


@pytest.mark.parametrize(
    ("code", "anchor"), [("from desks import front", "front"), ("import os", "")]
)
def test_a_table_stands_for_the_system_that_its_runner_starts(tmp_path, code, anchor):
    files = {**HANDOFFS, "serve.py": code, "ratchet.toml": '[agents.x]\nrun = "python serve.py"'}
    assert scan_files(tmp_path, files).agents[0].anchor == anchor


def test_an_evaluation_script_is_no_pipeline(tmp_path):
    files, _ = SYSTEMS["pydantic-ai"]
    assert scan_files(tmp_path, {"evals/run.py": files["a.py"]}).teams == []
