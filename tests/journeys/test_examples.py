"""`ratchet optimize` on the real frameworks. Only the model's server is scripted."""

import pytest

from tests.support.examples import ScriptedRouter, example_project, path_with_node
from tests.support.projects import git

# Tests install nothing from npm, so this stands in for the `openai` package.
OPENAI_STAND_IN = {
    ".gitignore": "node_modules",
    "node_modules/openai/package.json": '{"name": "openai", "type": "module", "main": "index.js"}',
    "node_modules/openai/index.js": """
        const create = async (body) => {
          const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
          return (await fetch(url, { method: "POST", body: JSON.stringify(body) })).json();
        };
        export default class { chat = { completions: { create } }; }
    """,
}
# Each example, the file that holds its prompt, and the runner that Go must draft for it.
EXAMPLES = [
    ("openai_agents", "triage.py", ["ratchet_runner.py"]),
    ("langgraph", "desk/nodes.py", ["ratchet_runner.py"]),
    ("pydantic_ai", "dispatch.py", ["ratchet_runner.py"]),
    ("node", "router.mjs", []),
    ("node_openai", "classify.js", ["ratchet_runner.mjs"]),
]


@pytest.fixture
def router():
    server = ScriptedRouter()
    yield server
    server.close()


@pytest.mark.parametrize(("name", "prompt", "drafted"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_go_verifies_a_change_to_a_prompt_in_source(ratchet, folder, router, name, prompt, drafted):
    example_project(name, folder, OPENAI_STAND_IN if name == "node_openai" else None)
    shell = {**router.variables, **({"PATH": path_with_node()} if "node" in name else {})}

    task = ratchet.json("optimize", folder, "--max-calls", 110, **shell)

    result = task["result"]
    assert result["outcome"] == "verified", result
    assert result["holdout"]["candidate"] == 1
    assert list(result["drafted"]["files"]) == drafted
    assert "tickets.csv" in result["drafted"]["parts"]["cases"]
    patch = ratchet.get(f"/api/improvements/{result['improvement_id']}")["patch"]
    assert [line for line in patch.splitlines() if line.startswith("+++")] == [f"+++ b/{prompt}"]
    assert git(folder, "status", "--porcelain") == ""
