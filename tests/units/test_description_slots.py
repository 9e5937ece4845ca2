"""Descriptions of tools, parameters and handoffs, as slots that can be found, named and written."""

import ast
import json

import pytest

from app.core.errors import InvalidInput
from app.domain.changes.gates import CandidateRefused, Gates
from app.slots.slot import Slot
from tests.support.scans import scan_files

OPENAI = '''
from typing import Annotated
from agents import Agent, RunContextWrapper, function_tool, handoff
from pydantic import BaseModel, Field

class Address(BaseModel):
    street: str = Field(description="With its number.")
    city: Annotated[str, Field(min_length=1, description="A city.")]

@function_tool(name_override="cancel", description_override="Cancels it.")
def cancel_order(order: Annotated[int, "Its number."] = 0):
    """Never sent."""

@function_tool
def move(context: RunContextWrapper, to: Address, day: str, description: str = "none"):
    """Moves it.

    Also abroad.

    Args:
        context: Never sent.
        day (str): A date,
            as in 2030-01-31.
        description: A note.

    Returns:
        text: Never a parameter.
    """

@function_tool
def unused():
    """Never sent."""

orders = Agent(name="Orders", instructions="Do it.", handoff_description="For orders.",
               tools=[cancel_order, move])
other = Agent(name="Other", instructions="Chat.", handoff_description="Never sent.")
triage = Agent(name="Triage", instructions="Route.", handoff_description="Never sent.", handoffs=[
    orders, handoff(other, tool_description_override="For the rest.")])
'''
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": "A city."}}}
FUNCTION = {"name": "weather", "description": "Tells it.", "parameters": SCHEMA}
RAW = """
import json, openai
def ask(text):
    system = {"role": "system", "content": "You help."}
    openai.OpenAI().chat.completions.create(model="m", messages=[system], tools=%s)
"""
ZOD = 'z.object({ city: z.string().min(1).describe("A city.").optional() }).strict()'
WEATHER = {
    "schema": {"a.py": RAW % [{"type": "function", "function": FUNCTION}]},
    "file": {
        "a.py": RAW % 'json.load(open("tools.json"))',
        "tools.json": json.dumps([{"type": "function", "function": FUNCTION}]),
    },
    "pydantic-ai": {
        "a.py": """
from pydantic_ai import Agent
agent = Agent("m", instructions="You help.")
@agent.tool_plain
def weather(city):
    '''Tells it.

    Parameters
    ----------
    city : str
        A city.
    '''
"""
    },
    "langchain": {
        "a.py": """
from langchain_core.tools import StructuredTool
from langgraph.prebuilt import create_react_agent
def look(city):
    '''Never sent.

    :param city: A city.
    :returns: Text.
    '''
tool = StructuredTool.from_function(func=look, name="weather", description="Tells it.")
create_react_agent("m", [tool], prompt="You help.")
"""
    },
    "crewai": {
        "a.py": """
from crewai import Agent
from crewai.tools import BaseTool
from pydantic import BaseModel, Field
class Input(BaseModel):
    city: str = Field(..., description="A city.")
class Weather(BaseTool):
    name: str = "weather"
    description: str = "Tells it."
    args_schema: type = Input
    def _run(self, city): ...
Agent(goal="You help.", tools=[Weather()])
"""
    },
    "vercel": {
        "a.ts": f"""
import {{ generateText, tool }} from "ai"; import {{ z }} from "zod";
const weather = tool({{ description: "Tells it.", inputSchema: {ZOD}, execute: async () => 1 }});
generateText({{ system: "You help.", tools: {{ weather }} }});
"""
    },
    "langchain.js": {
        "a.ts": f"""
import {{ createAgent, tool }} from "langchain"; import {{ z }} from "zod";
const schema = {ZOD};
const look = tool(() => 1, {{ name: "weather", description: "Tells it.", schema }});
createAgent({{ systemPrompt: "You help.", tools: [look] }});
"""
    },
}


def opened(folder, site):
    return Slot(site.slot, (folder / site.path).read_bytes())


def texts(folder, agent):
    return {site.role.name: opened(folder, site).plain for site in agent.slots}


def entry(found):
    return next(agent for agent in found.agents if agent.is_entry)


def test_a_system_has_the_descriptions_that_its_models_are_sent(tmp_path):
    assert texts(tmp_path, entry(scan_files(tmp_path, {"a.py": OPENAI}))) == {
        "Triage": "Route.",
        "Orders": "Do it.",
        "Other": "Chat.",
        "transfer_to_orders": "For orders.",
        "transfer_to_other": "For the rest.",
        "cancel": "Cancels it.",
        "cancel.order": "Its number.",
        "move": "Moves it.\n\nAlso abroad.",
        "move.day": "A date,\nas in 2030-01-31.",
        "move.description": "A note.",
        "move.to.street": "With its number.",
        "move.to.city": "A city.",
    }


@pytest.mark.parametrize("files", WEATHER.values(), ids=WEATHER)
def test_each_way_to_define_a_tool_gives_the_same_names(tmp_path, files):
    [agent] = scan_files(tmp_path, files).agents
    roles = {opened(tmp_path, site).plain: site.role for site in agent.descriptions}
    assert {text: (it.name, it.kind, it.tool, it.parameter) for text, it in roles.items()} == {
        "Tells it.": ("weather", "tool description", "weather", None),
        "A city.": ("weather.city", "parameter description", "weather", "city"),
    }


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["Short.", 'Two """lines",\n\n  é \\n {1} "', "A: b\nday: c"])
def test_writing_a_description_changes_nothing_else(tmp_path, text, newline):
    agent = entry(scan_files(tmp_path, {"a.py": OPENAI.replace("\n", newline).encode()}))
    before, content = texts(tmp_path, agent), (tmp_path / "a.py").read_bytes()
    for site in agent.slots:
        slot = Slot(site.slot, content)
        written = slot.write(text)
        ast.parse(written)
        after = {each.role.name: Slot(each.slot, written).plain for each in agent.slots}
        assert after == {**before, site.role.name: text}
        if "__doc__" in site.slot:
            assert Slot(site.slot, written).write(slot.prompt) == content


def test_a_description_cannot_turn_into_another_section():
    slot = Slot("a.py#move.__doc__", OPENAI.encode())
    with pytest.raises(InvalidInput, match="would not read back"):
        slot.write("Moves it.\n\nArgs:\n    day: Other.")


def test_older_addresses_keep_their_strings():
    def at(selector):
        return Slot(f"a.py#{selector}", OPENAI.encode()).plain

    assert (at("description_override"), at("move.description")) == ("Cancels it.", "none")
    assert "Args:" in at("move")


@pytest.mark.parametrize(
    ("prompts", "names"),
    [
        (["cancel", "Orders", "move.day"], ["Orders", "cancel", "move.day"]),
        (["a.py#cancel", "a.py#move", "a.py#move.day"], ["cancel", "move", "move.day"]),
        (["a.py#cancel_order.description_override"], ["cancel"]),
    ],
)
def test_prompts_in_ratchet_toml_takes_names(tmp_path, prompts, names):
    table = f'[agents.shop]\nrun = "python serve.py"\nprompts = {json.dumps(prompts)}'
    shop = scan_files(tmp_path, {"a.py": OPENAI, "ratchet.toml": table}).agents[0]
    assert (shop.name, shop.anchor) == ("shop", "triage")
    assert [site.role.name for site in shop.slots] == names


def test_an_edit_may_remove_a_tool_but_no_instruction():
    tool, prompt = "a.py#cancel_order.description_override", "a.py#orders.instructions"
    slots = {address: Slot(address, OPENAI.encode()) for address in (tool, prompt)}
    gates = Gates(slots, [], [], descriptions=[tool])
    edited = {"a.py": OPENAI.replace(', description_override="Cancels it."', "").encode()}
    gates.require_sound(edited, lambda _: OPENAI.encode())
    assert b"cancel_order" in gates.files_for({tool: "Cancels it.", prompt: "New."}, edited)["a.py"]
    with pytest.raises(CandidateRefused, match="removed"):
        gates.files_for({tool: "New."}, edited)
    with pytest.raises(CandidateRefused, match="breaks a prompt"):
        gates.prompts_in({"a.py": OPENAI.replace('instructions="Do it.",', "").encode()})


def test_the_pieces_of_a_string_that_a_rewrite_keeps_stay_as_they_are():
    code = b"""P = (
    f"{PREFIX} "
    "Route the customer "
    'to the best agent.\\n'
    f"Their seat is {seat}."
)"""
    slot = Slot("a.py#P", code)
    new = slot.prompt.replace("Route the customer", "Send {seat}") + " Be {brief}."
    assert slot.write(new) == code.replace(b'"Route the customer "', b'f"Send {seat} "').replace(
        b"\n)", b'\n    " Be {brief}."\n)'
    )
