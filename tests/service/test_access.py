import json
import re
import socket
from copy import copy
from importlib import import_module
from pkgutil import iter_modules

import pytest
from flask import Flask

from app.interfaces.web import pages as web_pages
from app.interfaces.web.routing import web
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.installs import any_address

FOR_ADMINS = (
    "/api/keys",
    "/api/audit",
    "/api/diagnosis",
    "/api/improvements/{improvement_id}/cases",
    "/api/improvements/{improvement_id}/review/next",
)
# The tests of each feature cover what an agent's key can do on these.
FOR_AGENTS = (
    r"post .*/v1/(traces|logs)$|post /api/events$|get /api/prompts/\{\w+\}$"
    r"|/api/agents/\{agent_id\}/memory(/forget)?$"
)


def page_rules():
    for module in iter_modules(web_pages.__path__):
        import_module(f"{web_pages.__name__}.{module.name}")
    application = Flask(__name__)
    # A copy, since a blueprint that was registered takes no further hooks.
    application.register_blueprint(copy(web))
    return {rule.rule for rule in application.url_map.iter_rules() if "GET" in rule.methods}


def new_key(ratchet, scope, name="Tester"):
    project = (
        {"project_id": ratchet.post("/api/projects", {"name": "x"})["id"]}
        if scope == "agent"
        else {}
    )
    return ratchet.post("/api/keys", {"name": name, "scope": scope, **project})


@pytest.mark.parametrize("scope", ["read", "agent"])
def test_a_narrow_key_is_refused_on_every_route_beyond_its_scope(ratchet, scope):
    client = ratchet.client(new_key(ratchet, scope)["key"])
    for path, methods in ratchet.get("/api/openapi.json")["paths"].items():
        for method in methods.keys() & {"get", "post"}:
            if scope == "agent" and re.search(FOR_AGENTS, f"{method} {path}"):
                continue
            status = client.request(method, any_address(path)).status_code
            is_open = scope == "read" and method == "get" and path not in FOR_ADMINS
            assert status in ((200, 404) if is_open else (403,)), (method, path)


def test_another_local_account_reads_nothing_without_a_key(ratchet):
    stranger = ratchet.client()
    routes = ratchet.get("/api/openapi.json")["paths"]
    reads = [any_address(path) for path in routes if "get" in routes[path]]
    flower = ["/flower", "/flower/", "/flower/api/tasks", "/flower/metrics"]
    for path in [*reads, *flower, "/metrics", "/mcp/sse"]:
        assert stranger.get(path).status_code == 401, path

    pages = page_rules()
    assert len(pages) > 40
    for rule in pages - {"/sign-in", "/static/<path:filename>", "/download/<name>"}:
        path = any_address(re.sub(r"<(\w+:)?(\w+)>", r"{\2}", rule))
        assert stranger.get(path, follow_redirects=True).url.path == "/sign-in", rule

    for path in ("/healthz", "/readyz", "/api/docs", "/api/openapi.json"):
        assert stranger.get(path).status_code == 200
    assert ratchet.process("flower").net_connections("tcp") == []


def test_a_read_key_does_not_open_the_holdout(ratchet):
    project = ratchet.post("/api/projects", {"name": "x"})
    dataset = ratchet.post(
        f"/api/projects/{project['id']}/datasets", files={"file": ("c", "input,expected\na,b")}
    )
    client = ratchet.client(new_key(ratchet, "read")["key"])
    assert client.get(f"/api/datasets/{dataset['id']}/cases?split=holdout").status_code == 403


def test_a_key_is_shown_once_works_until_revoked_and_leaves_a_trail(ratchet):
    commands = Commands(ratchet)
    key = commands.json("keys", "create", "Dana's <laptop>", "--scope", "admin")
    client = ratchet.client(key["key"])
    project = client.post("/api/projects", json={"name": "x"}).json()
    client.post(f"/api/projects/{project['id']}/secrets", json={"values": {"A": "hunter2"}})
    assert client.post("/api/projects", json={"path": "/no/such"}).status_code == 422

    assert "was revoked" in commands.output("keys", "revoke", key["id"])

    assert client.get("/api/projects").status_code == 401
    trail = commands.json("audit", "--limit", 4)["items"]
    assert [(entry["actor"], entry["action"], entry["subjects"]) for entry in trail] == [
        ("Admin", "revoke_key", {"key_id": key["id"]}),
        ("Dana's <laptop>", "set_secrets", {"project_id": project["id"]}),
        ("Dana's <laptop>", "add_project", {"result_id": project["id"]}),
        ("Admin", "create_key", {"result_id": key["id"]}),
    ]
    stored = str(
        [
            ratchet.sql(f"TABLE {table}")
            for table in ("keys", "audit_entries", "remembered_requests")
        ]
    )
    assert key["key"] not in stored + commands.output("keys", "list")
    assert "hunter2" not in stored


def test_keys_that_would_mislead_or_lock_everyone_out_are_refused(ratchet):
    loop_key = ratchet.get("/api/keys")["items"][0]
    assert ratchet.api.post(f"/api/keys/{loop_key['id']}/revoke").status_code == 409
    assert "needs a project" in ratchet.refusal("keys", "create", "x", "--scope", "agent")


def test_a_person_gives_their_name_and_earlier_records_keep_the_old_one(ratchet):
    key = ratchet.post("/api/keys", {"name": "laptop", "scope": "admin"})
    person = Visitor(ratchet, None)
    page = person.visit("/sign-in?next=/settings/keys").press("Sign in", key=key["key"])

    page = page.press("Save the name", name="Dana <Ng>")
    assert "Dana <Ng> Sign out" in page.text
    page.press("Make key", name="for the test of names")
    actors = [entry["actor"] for entry in ratchet.get("/api/audit", limit=3)["items"]]
    assert actors == ["Dana <Ng>", "laptop", "Admin"]
    assert Commands(ratchet).json("keys", "rename", "Admin")["is_install_key"]


@pytest.mark.parametrize(
    "path", ["/healthz", "/readyz", "/metrics", "/api/docs", "/api/tasks", "/nowhere"]
)
@pytest.mark.parametrize(
    "header", [{"Host": "evil.example"}, {"Origin": "null"}, {"Origin": "http://localhost:1"}]
)
def test_host_and_origin_are_checked_on_every_route(ratchet, path, header):
    assert ratchet.api.get(path, headers=header).status_code == 403


def test_an_oversized_request_is_refused_before_it_is_sent(ratchet):
    head = (
        "POST /api/projects HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"X-Loop-Key: {ratchet.api.headers['X-Loop-Key']}\r\n"
        f"Content-Length: {64 * 2**20 + 1}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", ratchet.state["port"]), timeout=20) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_of_unknown_length_is_read_up_to_the_limit(ratchet):
    def post(chunks):
        return ratchet.api.post(
            "/api/projects", content=iter(chunks), headers={"Content-Type": "application/json"}
        )

    assert post([b'{"name"', b': "chunked"}']).json()["name"] == "chunked"
    assert "64 MiB" in post([b" " * 2**20] * 65).json()["message"]


@pytest.mark.parametrize(
    ("depth", "words"), [(100, "Not a valid string"), (101, "nested over 100")]
)
def test_json_may_nest_one_hundred_deep(ratchet, depth, words):
    body = {"name": json.loads("[" * (depth - 1) + "]" * (depth - 1))}
    assert words in ratchet.api.post("/api/projects", json=body).json()["message"]


def test_auth_can_be_off_on_loopback_only_and_the_holdout_stays_sealed(new_install):
    install = new_install(RATCHET_AUTH="off")
    assert "loopback only" in install.refusal("up", "--host", "0.0.0.0")
    assert "loopback only" in install.refusal("up", RATCHET_ALLOWED_HOSTS="ratchet.example")
    install.home.chmod(0o755)
    anyone = install.up().client()
    assert install.home.stat().st_mode & 0o077 == 0
    for path in ("/api/tasks", "/tasks", "/flower/api/workers"):
        assert anyone.get(path).status_code == 200
    project = anyone.post("/api/projects", json={"name": "x"}).json()
    dataset = anyone.post(
        f"/api/projects/{project['id']}/datasets", files={"file": ("c", "input,expected\na,b")}
    )
    assert (
        anyone.get(f"/api/datasets/{dataset.json()['id']}/cases?split=holdout").status_code == 401
    )
    assert anyone.post("/api/keys", json={"name": "x", "scope": "admin"}).status_code == 401
