"""The rules of drafting that need no service."""

import re

import pytest
from click.testing import CliRunner

from app.config.reading import AgentConfig, parse_config
from app.config.writing import table_text
from app.core.errors import Conflict
from app.domain.drafting.scoring import inferred
from app.integrations.case_files.file_names import likely_case_files
from app.interfaces.cli.init import init
from app.scanner.scanning import scan
from app.scanner.variables import variables_read
from tests.support.examples import EXAMPLES
from tests.support.projects import write_files

SENTENCES = [f"Parcel {number} left our warehouse on Monday morning." for number in range(9)]
LONG_LABELS = ["card payment was charged twice this month", "parcel did not arrive on time"] * 5
AGENT = "from agents import Agent\nAgent(name={name!r}, instructions='Route each ticket well.')\n"


@pytest.mark.parametrize(
    ("expected", "scorer", "tolerance"),
    [
        (["red", "green", "New York"], "exact", 0),
        (LONG_LABELS, "exact", 0),
        ([True, False], "exact", 0),
        (["3", 12, "-7"], "numeric", 0),
        (["3.14", 2.5, "10.00"], "numeric", 0.005),
        ([{"a": 1}, '{"a": 2}'], "json", 0),
        (SENTENCES, "judge", 0),
    ],
)
def test_the_scorer_follows_the_form_of_the_answers(expected, scorer, tolerance):
    config, _ = inferred(AgentConfig(), expected)
    assert (config.scorer, config.tolerance) == (scorer, tolerance)
    assert bool(config.rubric) == (scorer == "judge")


def test_a_table_reads_back_as_it_was_written():
    config = AgentConfig(
        run='python "a b.py" \\ \x7f',
        scorer="judge",
        rubric='Two lines,\nwith "quotes" and 日本語 😀',
        swaps={"agent.py#MODEL": ["a", 0.5, True]},
        timeout=1.5,
    )
    assert parse_config(table_text("a.b: c", config).encode()) == {"a.b: c": config}


def test_init_declares_each_agent_once_and_its_commented_keys_are_valid(folder):
    names = {"a/bot.py": "triage", "b/bot.py": "triage", "c.py": 'The "best" one'}
    write_files(folder, {path: AGENT.format(name=name) for path, name in names.items()})
    before = {(agent.path, agent.line, *agent.prompts) for agent in scan(folder).agents}

    assert CliRunner().invoke(init, [str(folder)]).exit_code == 0

    agents = scan(folder).agents
    assert {(agent.path, agent.line, *agent.prompts) for agent in agents} == before
    assert [agent.config.run for agent in agents] == ["auto"] * 3
    text = (folder / "ratchet.toml").read_text()
    for config in parse_config(re.sub(r"(?m)^# (\w+ = )", r"\1", text).encode()).values():
        assert (config.scorer, config.copy) == ("exact", [".env"])
    assert isinstance(CliRunner().invoke(init, [str(folder)]).exception, Conflict)
    assert (folder / "ratchet.toml").read_text() == text


def test_init_without_an_agent_writes_an_example_that_declares_none(tmp_path):
    assert "No agent was found" in CliRunner().invoke(init, [str(tmp_path)]).output
    assert parse_config((tmp_path / "ratchet.toml").read_bytes()) == {}


def test_a_graph_owns_its_nodes_and_tools(folder):
    graph = (
        "from langgraph.graph import StateGraph\nfrom langgraph.prebuilt import ToolNode\n"
        "from nodes import think\nfrom shop import search\nimport unrelated\n"
        "graph = StateGraph(dict)\ngraph.add_node(think)\ngraph.add_node(ToolNode([search]))\n"
    )
    files = {"nodes.py": "def think(state): pass", "shop.py": "def search(): pass"}
    write_files(folder, {"graph.py": graph, "unrelated.py": "", **files})
    assert scan(folder).agents[0].tool_paths == ["nodes.py", "shop.py"]


def test_only_the_variables_of_the_agent_s_provider_are_named(folder):
    code = "from pydantic_ai import Agent\nAgent('anthropic:claude-haiku-4-5', instructions='Go')"
    [agent] = scan(write_files(folder, {"bot.py": code})).agents
    assert agent.variables == [
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_BASE",
        "ANTHROPIC_API_URL",
    ]
    assert "OPENAI_API_KEY" in scan(EXAMPLES / "langgraph").agents[0].variables
    sources = ['os.getenv("A") or os.environ["LOOP_KEY"]', "process.env.B"]
    assert variables_read(sources) == ["A", "B"]


def test_settings_and_third_party_files_are_no_case_files():
    paths = ["package.json", "shop.csv", "evals/set.json", "node_modules/x/cases.csv", ".x/a.csv"]
    assert likely_case_files(paths, "bot.py") == ["evals/set.json", "shop.csv"]
