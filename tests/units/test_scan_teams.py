"""Crews, workflows, and prompts that reach an agent through a context or another object."""

from tests.support.scans import prompts_of, scan_files

CREW = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task

@CrewBase
class Newsroom:
    @agent
    def writer(self): return Agent(config=self.agents_config["writer"])

    @agent
    def editor(self): return Agent(config=self.agents_config["editor"])

    @task
    def write(self): return Task(config=self.tasks_config["write"])

    @task
    def edit(self): return Task(description="Shorten the story.", agent=self.editor())

    @crew
    def crew(self): return Crew(agents=self.agents, tasks=self.tasks)
"""


def test_a_crew_is_listed_with_its_tasks_and_each_agent_has_its_own(tmp_path):
    found = scan_files(
        tmp_path,
        {
            "news/crew.py": CREW,
            "news/config/agents.yaml": "writer: {goal: Write news.}\neditor: {goal: Edit news.}",
            "news/config/tasks.yaml": "write:\n  description: Write on {topic}.\n  agent: writer",
        },
    )
    assert {agent.name: prompts_of(tmp_path, agent) for agent in found.agents + found.teams} == {
        "writer": ["Write news.", "Write on {topic}."],
        "editor": ["Edit news.", "Shorten the story."],
        "Newsroom": ["Write on {topic}.", "Shorten the story.", "Write news.", "Edit news."],
    }
    assert [team.members for team in found.teams] == [["writer", "editor"]]


def test_a_workflow_has_the_prompts_of_the_workflows_in_it(tmp_path):
    code = """
from google.adk.agents import LlmAgent, LoopAgent, SequentialAgent
first = LlmAgent(name="first", instruction="Write a draft.")
loop = LoopAgent(name="loop", sub_agents=[LlmAgent(name="critic", instruction="Improve it.")])
root_agent = SequentialAgent(name="pipeline", sub_agents=[first, loop])
"""
    [team] = scan_files(tmp_path, {"agent.py": code}).teams
    assert (team.name, team.anchor) == ("pipeline", "root_agent")
    assert prompts_of(tmp_path, team) == ["Write a draft.", "Improve it."]


def test_a_graph_has_the_prompt_and_model_that_its_context_defaults_to(tmp_path):
    code = """
from dataclasses import dataclass, field
from langchain.chat_models import init_chat_model
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime

@dataclass
class Context:
    prompt: str = field(default="You help. It is {time}.")
    model: str = "anthropic/claude-x"

def reply(state, runtime: Runtime[Context]):
    provider, name = runtime.context.model.split("/")
    system = {"role": "system", "content": runtime.context.prompt.format(time=1)}
    return init_chat_model(name, model_provider=provider).bind_tools([]).invoke([system])

StateGraph(dict, context_schema=Context).add_node(reply)
"""
    [agent] = scan_files(tmp_path, {"graph.py": code}).agents
    assert prompts_of(tmp_path, agent) == ["You help. It is {time}."]
    assert agent.model == "anthropic/claude-x"
    assert "ANTHROPIC_API_KEY" in agent.variables


def test_objects_that_only_carry_a_prompt_do_not_replace_the_agent(tmp_path):
    code = """
from litellm import completion

class Env:
    def __init__(self, policy): self.policy = policy

class Airline(Env):
    def __init__(self): super().__init__(policy="You work for an airline.")

class Shop(Env):
    def __init__(self): super().__init__(policy="You work for a shop.")

class Solver:
    def __init__(self, policy): self.policy = policy
    def solve(self): completion("m", [{"role": "system", "content": self.policy}])

Solver((Airline() if flying else Shop()).policy)
"""
    [agent] = scan_files(tmp_path, {"bench.py": code}).agents
    assert (agent.name, len(agent.prompts)) == ("Solver", 2)
