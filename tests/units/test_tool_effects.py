"""Which tools an agent can reach, and which of them may change something."""

import pytest

from app.domain.drafting.tools import survey_tools
from app.scanner.codebase import Codebase
from tests.support.projects import write_files


def survey(folder, files):
    return survey_tools(Codebase(write_files(folder, files), "shop"), next(iter(files)), "agent")


def tools(folder, files):
    return survey(folder, files).writes


@pytest.mark.parametrize(
    ("body", "writes"),
    [
        ('return ORDERS.get(number, "none").upper()', False),
        ("found = []\n    found.append(number)\n    return json.dumps(found)", False),
        ('return requests.get(f"{URL}/{number}").json()', False),
        ('return db.execute("SELECT 1 FROM orders").fetchall()', False),
        ('return open("orders.txt").read()', False),
        ("return tidy(number)", False),
        ("return log(number)", True),
        ('ORDERS[number] = "seen"', True),
        ("SEEN.append(number)", True),
        ("return requests.post(URL)", True),
        ('db.execute("DELETE FROM orders")', True),
        ('shutil.copy("a", "b")', True),
        ("return crm.lookup(number)", True),
    ],
)
def test_a_tool_is_judged_by_what_its_code_calls(folder, body, writes):
    helpers = 'def tidy(x):\n    return x.strip()\ndef log(x):\n    open("log", "a").write(x)\n'
    code = f"from helpers import *\ndef order(number):\n    {body}\nagent = Agent(tools=[order])"
    assert tools(folder, {"bot.py": code, "helpers.py": helpers}) == {"order": writes}


def test_handoffs_and_sub_agents_are_followed_and_other_agents_are_not(folder):
    files = {
        "shop/main.py": """
from .desks import billing as money, research, unused
agent = Agent(tools=[research.as_tool("ask"), WebSearchTool()])
agent.handoffs.append(money)
""",
        "shop/desks.py": """
@function_tool(name_override="refund_order")
def pay_back(number): return "Done"
def hours(): return "9 to 5"
def wipe(): os.remove("all")
billing = Agent(tools=[pay_back])
research = Agent(tools=[hours], mcp_servers=[files])
unused = Agent(tools=[wipe])
""",
    }
    expected = {"WebSearchTool": False, "refund_order": True, "hours": False, "files": True}
    assert tools(folder, files) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("agent = Agent()\n@agent.tool\ndef balance(c): return c.deps.db.balance()", "balance"),
        ("agent = create_react_agent(model, await client.get_tools())", "get_tools"),
        ("agent = create(tools=[{'type': 'function', 'function': {'name': 'x'}}])", "x"),
        ("def agent(info): return create(tools=info)", "those in `info`"),
        ("def agent(s, info):\n s.info = info\n create(tools=s.info)", "those in `info`"),
        ("every = [t.spec for t in load()]\nagent = create(tools=every)", "those in `every`"),
        ("class Mail(BaseTool):\n def _run(s): smtp.sendmail()\nagent = A(tools=[Mail()])", "Mail"),
    ],
)
def test_doubt_counts_as_a_write(folder, code, expected):
    assert tools(folder, {"bot.py": code}) == {expected: True}


def test_tools_in_typescript(folder):
    files = {
        "bot.ts": """
import { weather, book } from "./tools.js";
export const agent = () => generateText({
  tools: { weather, seat: book, sum: tool({ execute: async ({ a, b }) => Math.round(a + b) }) },
});
""",
        "tools.ts": """
export const weather = tool({
  inputSchema: z.object({ city: z.string().describe("Where") }),
  execute: async ({ city }) => (await fetch(`${URL}/${city}`)).json(),
});
export const book = tool({ execute: async () => fetch(URL, { method: "POST" }) });
""",
    }
    assert tools(folder, files) == {"weather": False, "book": True, "sum": False}


@pytest.mark.parametrize(
    ("name", "body", "writes"),
    [
        ("get_trip", "run.context.state.trip = 7", False),
        ("trip_status", "notes = run.context.state\n    fill(notes)\n    notes.seen = 1", False),
        ("get_trip", "await run.context.stream(ProgressEvent(text='…'))", False),
        ("reseat", "run.context.state.seat = 7", True),
        ("get_trip", "run.context.db.rows[7] = 1", True),
        ("get_trip", "run.context.state.save()", True),
        ("get_trip", "TRIPS[7] = 1", True),
        ("research", "return await Runner.run(helper, 'Go')", False),
        ("research", "return await job.run('Go')", True),
    ],
)
def test_a_lookup_may_keep_notes_in_the_run_and_a_tool_may_run_an_agent(folder, name, body, writes):
    code = f"""
def fill(ctx): ctx.trip = 1
async def {name}(run: RunContextWrapper[Desk]):
    {body}
helper, job = None, Job()
helper = Agent(name="Helper")
agent = Agent(tools=[{name}])
"""
    assert tools(folder, {"bot.py": code}) == {name: writes}


def test_agents_as_tools_and_schemas_of_answers_are_known_by_name(folder):
    code = """
french = Agent[Desk](name="French")
coder = LlmAgent(name="coder")
agent = create_agent(
    tools=[french.as_tool(tool_name="translate"), AgentTool(agent=coder), {"name": "verdict"}],
    handoffs=[handoff(french, tool_name_override="escalate")],
    response_format=ToolStrategy(Answer),
    tool_choice={"type": "tool", "name": "verdict"},
)
"""
    found = survey(folder, {"bot.py": code})
    assert (found.writes, found.is_incomplete) == ({"verdict": False}, False)
    assert (found.agent_tools, found.outputs) == (["translate", "coder", "escalate"], ["Answer"])
    assert set(found.agents) == {"French", "coder"}
