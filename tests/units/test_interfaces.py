"""Every operation is in REST, MCP and the web admin, or is left out for a stated reason."""

import json
import re
import warnings
from pathlib import Path

import pytest
from jsonschema import Draft4Validator
from pydantic_core import SchemaValidator, core_schema

from app.interfaces import web
from app.interfaces.mcp.tools import LEFT_OUT, chosen_tools, tool_of
from app.interfaces.rest.application import create_app
from app.operations.catalogue import operations_by_name

OPERATIONS = set(operations_by_name())
NOT_IN_THE_WEB_ADMIN = {
    "add_events": "An agent reports its own runs. A typed one would be made-up evidence.",
    "add_scores": "It takes a program's batch. A person scores one trace, with score_trace.",
    "create_sign_in_link": "It is for `ratchet open`. A browser that could call it is signed in.",
    "get_prompt": "It is what an agent fetches. The page shows that version with its decisions.",
    "preview_pull_request": "It is for --dry-run. The improvement's page has the same evidence.",
}


@pytest.fixture(scope="module")
def openapi():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Multiple schemas")
        return create_app().test_client().get("/api/openapi.json")


def test_rest_has_every_operation(openapi):
    paths = openapi.json["paths"]
    routes = [route for path in paths.values() for route in path.values() if "responses" in route]
    assert OPERATIONS - {route.get("operationId") for route in routes} == set()


def test_published_patterns_hold_nothing_that_only_python_reads(openapi):
    patterns = []
    json.loads(
        openapi.text,
        object_hook=lambda schema: patterns.append(schema.get("pattern")),
    )
    patterns = set(filter(None, patterns))
    assert "^(?:[0-9]{1,18}$)" in patterns
    assert [each for each in patterns if re.search(r"\\[AZ]|\(\?[a-zP]", each)] == []


def test_mcp_has_every_operation():
    assert OPERATIONS - {each.name for each in chosen_tools("all").values()} == LEFT_OUT.keys()


def schemas_within(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in (*inner, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(each, dict):
            yield from schemas_within(each)


def test_no_tool_has_a_schema_that_openai_refuses():
    """It refuses lookarounds and backreferences, as Rust's engine does, and arrays of no type."""
    schemas = [
        it for name in chosen_tools("all") for it in schemas_within(tool_of(name).input_schema)
    ]
    patterns = {schema["pattern"] for schema in schemas if "pattern" in schema}
    assert patterns
    for pattern in patterns:
        SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    assert [it for it in schemas if "array" in it.get("type", ()) and "items" not in it] == []


def test_the_web_admin_has_every_operation():
    """A page names an operation in a call, as in form("go", …), or in a link to a download."""
    folder = Path(web.__file__).parent
    files = [*folder.glob("pages/*.py"), *folder.glob("templates/*/**/*.html")]
    use = r"""(?:\(\s*"|else "|/download/)(\w+)"""
    used = {name for file in files for name in re.findall(use, file.read_text())}
    assert sorted(OPERATIONS - used) == sorted(NOT_IN_THE_WEB_ADMIN)


def test_the_openapi_description_names_the_parameters_of_a_query(openapi):
    paths = openapi.json["paths"]
    named = {(each["in"], each["name"]) for each in paths["/api/proposals"]["get"]["parameters"]}
    assert named >= {("query", name) for name in ("state", "agent", "limit", "cursor")}


def test_the_openapi_description_lets_a_client_send_one_event_or_a_list(openapi):
    spec = openapi.json
    body = spec["paths"]["/api/events"]["post"]["requestBody"]["content"]["application/json"]
    validator = Draft4Validator(body["schema"] | {"components": spec["components"]})
    event = {"agent": "bot", "reward": 1}
    assert validator.is_valid(event)
    assert validator.is_valid([event, event])
    assert not validator.is_valid([event, {"reward": 1}])
    assert not validator.is_valid([event] * 10_001)
