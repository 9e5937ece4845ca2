"""One small program for each way in which a framework defines an agent."""

import pytest

from app.scanner.frameworks import known_frameworks
from tests.support.scans import prompts_of, scan_files

PROMPT = "You route each support ticket."
SYSTEM = '[{"role": "system", "content": P}, {"role": "user", "content": text}]'
CHAT = "from langchain_core.prompts import ChatPromptTemplate as T\n"
PYTHON = [
    ("openai-agents", "from agents import Agent\nAgent[Context](name='a', instructions=P)"),
    (
        "openai-agents",
        "import agents.realtime as rt\nrt.RealtimeAgent(instructions=lambda c, a: P)",
    ),
    ("langgraph", "from langgraph.prebuilt import create_react_agent as c\nc(m, [], prompt=P)"),
    ("langgraph", "from deepagents import create_deep_agent\ncreate_deep_agent(system_prompt=P)"),
    ("langchain", "from langchain.agents import *\ncreate_agent(m, system_prompt=P)"),
    (
        "langchain",
        f"{CHAT}from langchain_classic import agents\n"
        "agents.create_tool_calling_agent(m, [], T.from_messages([('system', P), 'human']))",
    ),
    (
        "langchain",
        "from langchain.agents import initialize_agent\n"
        "initialize_agent(agent_kwargs={'prefix': P})",
    ),
    ("langchain", f"{CHAT}chain = T.from_template(P) | model | parser"),
    (
        "langchain",
        "from langchain_openai import ChatOpenAI\nfrom langchain_core.messages import *\n"
        "ChatOpenAI().bind_tools([]).invoke([SystemMessage(P), HumanMessage('What is my order?')])",
    ),
    ("crewai", "from crewai import Agent, Crew\nCrew(agents=[Agent(backstory=P)])"),
    ("pydantic-ai", "from pydantic_ai import Agent\nAgent('openai:gpt-5', instructions=[P])"),
    ("pydantic-ai", "import pydantic_ai as p\na = p.Agent()\n@a.system_prompt\ndef s(): return P"),
    (
        "google-adk",
        "from google.adk import agents\nagents.SequentialAgent([agents.LlmAgent(instruction=P)])",
    ),
    (
        "autogen",
        "from autogen_agentchat.agents import AssistantAgent, UserProxyAgent\n"
        "UserProxyAgent('me')\nAssistantAgent('a', system_message=P)",
    ),
    ("autogen", "import autogen\nautogen.ConversableAgent('a', system_message=P)"),
    ("autogen", "import ag2\nag2.Agent('a', P)"),
    ("microsoft-agent-framework", "from agent_framework import Agent\nAgent(client, P)"),
    (
        "microsoft-agent-framework",
        "from agent_framework.openai import OpenAIChatClient as C\nC().as_agent(instructions=P)",
    ),
    ("smolagents", "from smolagents import CodeAgent\nCodeAgent(tools=[], instructions=P)"),
    ("agno", "from agno.agent import Agent\nAgent(description=P)"),
    ("agno", "from agno.team import Team\nTeam(members=[])\nTeam(members=[], instructions=P)"),
    (
        "llamaindex",
        "from llama_index.core.agent.workflow import FunctionAgent\nFunctionAgent(system_prompt=P)",
    ),
    ("strands", "from strands import Agent\nAgent(**dict(system_prompt=P))"),
    (
        "claude-agent-sdk",
        "from claude_agent_sdk import ClaudeAgentOptions, query\n"
        "query(options=ClaudeAgentOptions(system_prompt={'type': 'preset', 'append': P}))",
    ),
    ("dspy", f"import dspy\nclass S(dspy.Signature):\n  '''{PROMPT}'''\ndspy.ChainOfThought(S)"),
    ("dspy", "import dspy\ndspy.Predict(dspy.Signature('text -> queue: str', instructions=P))"),
    (
        "semantic-kernel",
        "from semantic_kernel.agents import ChatCompletionAgent as A\nA(instructions=P)",
    ),
    ("camel", "from camel.agents import ChatAgent\nChatAgent(P)"),
    ("letta", "from letta_client import Letta\nLetta().agents.create(system=P)"),
    ("swarm", "from swarm import Agent\nAgent(instructions=P)"),
    ("agency-swarm", "from agency_swarm import Agent\nAgent(instructions=P)"),
    ("mcp-agent", "from mcp_agent.agents.agent import Agent\nAgent(instruction=P)"),
    ("livekit", "from livekit.agents import Agent\nAgent(instructions=P)"),
    ("browser-use", "from browser_use import Agent\nAgent(task=P)"),
    ("haystack", "from haystack.components.agents import Agent\nAgent(system_prompt=P)"),
    ("openai-sdk", f"import openai\nopenai.OpenAI().chat.completions.create(messages={SYSTEM})"),
    ("openai-sdk", "def f(client): client.responses.create(model='m', instructions=P)"),
    ("groq-sdk", f"from groq import Groq\nGroq().chat.completions.create(messages={SYSTEM})"),
    (
        "anthropic-sdk",
        "def f(c): c.messages.stream(model='m', system=[{'type': 'text', 'text': P}])",
    ),
    (
        "gemini-sdk",
        "from google import genai\nfrom google.genai.types import GenerateContentConfig as C\n"
        "genai.Client().models.generate_content(contents=text, config=C(system_instruction=P))",
    ),
    ("gemini-sdk", "import google.generativeai as g\ng.GenerativeModel('m', system_instruction=P)"),
    ("litellm", f"from litellm import acompletion\nacompletion('m', {SYSTEM})"),
    ("ollama-sdk", f"import ollama\nollama.chat(model='m', messages={SYSTEM})"),
    ("autogen", "import autogen\nautogen.AssistantAgent('a', P)"),
    (
        "microsoft-agent-framework",
        "import agent_framework\ndef f(client): client.as_agent(instructions=P)",
    ),
    (
        "anthropic-sdk",
        "from anthropic.types import TextBlockParam\n"
        "c.messages.with_raw_response.create(model='m', system=[TextBlockParam(text=P)])",
    ),
    ("openai-sdk", "asyncio.to_thread(c.responses.create, model='m', instructions=P)"),
    ("langchain", f"import langchain_core\ndef f(llm): llm.invoke({SYSTEM})"),
    ("langchain", f"{CHAT}chain = {{'a': b}} | T.from_template(P) | m"),
    (
        "llamaindex",
        "from llama_index.core.llms import ChatMessage, MessageRole\n"
        "def f(llm): llm.achat([ChatMessage(role=MessageRole.SYSTEM, content=P)])",
    ),
]
TYPESCRIPT = [
    (
        "langchain",
        "import { PromptTemplate as T, RunnableSequence } from '@langchain/core'\n"
        "RunnableSequence.from([T.fromTemplate(P), m])",
    ),
    (
        "vercel-ai",
        "import * as ai from 'ai'\nconst { streamText } = wrapAISDK(ai)\nstreamText({ system: P })",
    ),
    (
        "mastra",
        "import { Agent } from '@mastra/core'\n"
        "const all = [{ P }].map((each) => new Agent({ instructions: each.P }))",
    ),
    ("openai-agents", "import { Agent as A } from '@openai/agents'\nnew A<C>({ instructions: P })"),
    ("openai-agents", "import { Agent } from '@openai/agents'\nAgent.create({ instructions: P })"),
    (
        "langgraph",
        "import * as pre from '@langchain/langgraph/prebuilt'\npre.createReactAgent({ prompt: P })",
    ),
    ("langchain", "import { createAgent } from 'langchain'\ncreateAgent({ systemPrompt: P })"),
    ("google-adk", "import { LlmAgent } from '@google/adk'\nnew LlmAgent({ instruction: P })"),
    ("strands", "import { Agent } from '@strands-agents/sdk'\nnew Agent({ systemPrompt: P })"),
    ("llamaindex", "import { agent } from '@llamaindex/workflow'\nagent({ systemPrompt: P })"),
    (
        "claude-agent-sdk",
        "import { query } from '@anthropic-ai/claude-agent-sdk'\n"
        "const options = { systemPrompt: P }\nquery({ prompt, options: { ...options } })",
    ),
    ("vercel-ai", "const { streamText } = require('ai')\nstreamText({ system: P })"),
    ("vercel-ai", "const ai = await import('npm:ai@6')\nawait ai.generateObject<T>({ prompt: P })"),
    ("vercel-ai", "import { ToolLoopAgent } from 'ai'\nnew ToolLoopAgent({ instructions: P })"),
    ("mastra", "import { Agent } from '@mastra/core/agent'\nnew Agent({ instructions: () => P })"),
    ("voltagent", "import { Agent } from '@voltagent/core'\nnew Agent({ instructions: P })"),
    (
        "openai-sdk",
        "import OpenAI from 'openai'\n"
        f"new OpenAI().chat\n.completions\n.create({{ messages: {SYSTEM} }})",
    ),
    ("anthropic-sdk", "const f = (c) => c.messages.create({ model: 'm', system: P })"),
    (
        "gemini-sdk",
        "const f = (c) => c.models.generateContent({ config: { systemInstruction: P } })",
    ),
]
PROGRAMS = [
    *((framework, "a.py", f"P = '{PROMPT}'\n{code}\n") for framework, code in PYTHON),
    *((framework, "a.ts", f"const P = `{PROMPT}`\n{code}\n") for framework, code in TYPESCRIPT),
]


@pytest.mark.parametrize(("framework", "path", "code"), PROGRAMS)
def test_the_one_agent_is_found_with_its_prompt(tmp_path, framework, path, code):
    (agent,) = scan_files(tmp_path, {path: code}).agents
    assert (agent.framework, prompts_of(tmp_path, agent)) == (framework, [PROMPT])


def test_every_framework_has_a_program_here():
    assert {row.name for row in known_frameworks()} == {framework for framework, *_ in PROGRAMS}
