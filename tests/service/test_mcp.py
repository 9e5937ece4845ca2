"""MCP, through the SDK's own client."""

import base64
from uuid import uuid4

import pytest
from jsonschema import Draft202012Validator

from app.interfaces.mcp.calls import LARGEST_REPLY
from tests.support.mcp_clients import connected
from tests.support.projects import as_csv, fruit_cases

LOOP = "status trigger proposals approve reject health cycles"
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def tools(ratchet):
    with connected(ratchet, query="?tools=all") as client:
        yield client


@pytest.fixture
def project(tools):
    return tools("add_project", name=f"mcp-{uuid4().hex[:8]}")["id"]


@pytest.mark.parametrize(
    ("transport", "mode"), [("http", "legacy"), ("sse", "auto"), ("stdio", "auto")]
)
def test_each_transport_lists_the_core_tools_and_calls_any(ratchet, tools, transport, mode):
    with connected(ratchet, transport, mode=mode) as client:
        core, everything = client.listed(), tools.listed()
        assert {"go", *(f"loop_{name}" for name in LOOP.split())} < core.keys()
        assert len(core) <= 40
        assert core == {name: everything[name] for name in core}
        assert "--tools all" in client.instructions
        assert "get_project" not in core
        made = client("add_project", name=f"über {transport}")
        assert client("get_project", project_id=made["id"]) == made
        assert "project_id: Not a valid UUID" in client.refusal("get_project", project_id="x")
    assert ratchet.get(f"/api/projects/{made['id']}") == made


def test_tools_are_described_for_a_model(ratchet, tools):
    listed = tools.listed()
    assert {f"loop_{name}" for name in LOOP.split()} <= listed.keys()
    for tool in listed.values():
        assert len(tool.description) > 10, tool.name
        assert tool.output_schema["type"] == tool.input_schema["type"] == "object"
    for schema in (listed["go"].input_schema, listed["get_improvement"].output_schema):
        Draft202012Validator.check_schema(schema)
    hints = {
        name: (listed[name].annotations.read_only_hint, listed[name].annotations.destructive_hint)
        for name in ("loop_health", "go", "loop_approve", "delete_evidence")
    }
    assert list(hints.values()) == [(True, False), (False, False), (False, True), (False, True)]
    assert ratchet.api.post("/mcp?tools=cor", json=LIST).status_code == 422


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "goal: Missing data"),
        ({"goal": "fame"}, "goal: Must be one of"),
        ({"goal": "cost", "limits": {"max_calls": "9"}}, "limits.max_calls: Not a valid integer"),
        ({"goal": "cost", "limit": 3}, "limit: Unknown field"),
        ({"goal": "cost", "idempotency_key": 3}, "idempotency_key: Not a valid string"),
        ({"goal": "cost"}, "There is no agent"),
    ],
)
def test_wrong_arguments_give_a_tool_error_that_names_the_field(tools, arguments, words):
    assert words in tools.refusal("go", agent_id=str(uuid4()), **arguments)


def test_keys_and_scopes_are_those_of_rest(ratchet, tools, project):
    reader = tools("create_key", name="reader", scope="read")
    with connected(ratchet, "sse", key=reader["key"]) as client:
        assert all(tool.annotations.read_only_hint for tool in client.listed().values())
        assert "scope admin" in client.refusal("loop_trigger")
    agent = tools("create_key", name="bot", scope="agent", project_id=project)
    with connected(ratchet, key=agent["key"], query="?tools=all") as client:
        assert "add_events" in client.listed()
        assert "scope admin" in client.refusal("loop_approve", proposal_id=str(uuid4()))
    tools("revoke_key", key_id=reader["id"])
    for method, path in (("POST", "/mcp"), ("GET", "/mcp/sse"), ("POST", "/mcp/messages")):
        assert "needs a key" in ratchet.client().request(method, path).json()["message"]
        assert ratchet.client(reader["key"]).request(method, path).status_code == 401
        for header in ({"Host": "other.test"}, {"Origin": "https://other.test"}):
            assert ratchet.api.request(method, path, headers=header).status_code == 403


def test_even_an_admin_key_gets_only_counts_of_the_holdout(tools, project):
    content = base64.b64encode(as_csv(fruit_cases(50)).encode("utf-16")).decode()
    dataset = tools("add_dataset", project_id=project, file={"name": "c.csv", "base64": content})
    assert dataset["split_counts"]["holdout"] > 0
    shown = tools("list_cases", dataset_id=dataset["id"], limit=100)["items"]
    assert {case["split"] for case in shown} == {"train", "validation"}
    assert "only counts" in tools.refusal("list_cases", dataset_id=dataset["id"], split="holdout")
    assert "only counts" in tools.refusal("export_dataset", dataset_id=dataset["id"])
    assert "only counts" in tools.refusal("create_key", name="way round", scope="admin")
    assert "file.name" in tools.refusal("add_dataset", project_id=project, file={"text": "a"})


def test_replies_are_bounded_and_pages_and_files_lose_nothing(ratchet, tools, project):
    text = as_csv((f"{n} " + "x" * (50_000 if n < 8 else 9000), "a") for n in range(24))
    named = {
        "dataset_id": tools("add_dataset", project_id=project, file={"name": "c", "text": text})[
            "id"
        ]
    }
    found, notes, page = [], 0, {"next_cursor": None}
    while page["next_cursor"] or not found:
        result = tools.result("list_cases", **named, split="train", cursor=page["next_cursor"])
        assert len(result.content[0].text) <= LARGEST_REPLY
        page, notes = result.structured_content, notes + len(result.content) - 1
        found += [case["id"] for case in page["items"]]
    route = f"/api/datasets/{named['dataset_id']}"
    whole = ratchet.get(f"{route}/cases", split="train")["items"]
    assert found == [case["id"] for case in whole]
    assert notes == sum(len(case["input"]) > LARGEST_REPLY for case in whole) > 0

    parts = [tools("export_dataset", **named, split="train")]
    while offset := parts[-1]["next_offset"]:
        parts.append(tools("export_dataset", **named, split="train", offset=offset))
    exported = ratchet.api.get(f"{route}/export?split=train").content
    assert len(parts) > 1
    assert "".join(part["content"] for part in parts).encode() == exported
