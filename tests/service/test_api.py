import re
from uuid import UUID

import pytest

from app.operations.catalogue import operations_by_name
from tests.support.installs import any_address
from tests.support.projects import as_csv, commit_all, fruit_cases, fruit_project


@pytest.fixture
def project(ratchet):
    return f"/api/projects/{ratchet.post('/api/projects', {'name': 'a <b> project'})['id']}"


@pytest.fixture
def dataset(ratchet, project):
    return ratchet.post(f"{project}/datasets", files={"file": ("c.csv", as_csv(fruit_cases(50)))})


def test_every_write_in_the_openapi_description_needs_the_key(ratchet):
    paths = ratchet.get("/api/openapi.json")["paths"]
    writes = [any_address(path) for path in paths if "post" in paths[path]]
    assert len(writes) >= 7
    for path in writes:
        for key in (None, "wrong"):
            response = ratchet.client(key).post(path, json={})
            # OTLP's errors are google.rpc.Status, in which 16 means the same.
            code = 16 if path.endswith(("/v1/traces", "/v1/logs")) else "unauthenticated"
            assert (response.status_code, response.json()["code"]) == (401, code)


def test_the_key_also_works_as_a_bearer_token(ratchet):
    bearer = {"Authorization": f"Bearer {ratchet.api.headers['X-Loop-Key']}"}
    created = ratchet.client().post("/api/projects", json={"name": "x"}, headers=bearer)
    assert created.status_code == 201
    assert ratchet.get(f"/api/projects/{created.json()['id']}") == created.json()


@pytest.mark.parametrize("header", [{"Host": "evil.example"}, {"Origin": "https://evil.example"}])
def test_other_sites_cannot_read_through_a_browser(ratchet, header):
    assert ratchet.client().get("/api/projects", headers=header).status_code == 403


def test_holdout_rows_need_the_admin_key_even_on_loopback(ratchet, dataset):
    path = f"/api/datasets/{dataset['id']}/cases"
    assert len(ratchet.get(path)["items"]) == dataset["case_count"] == 50
    assert {case["split"] for case in ratchet.reader().get(path).json()["items"]} == {
        "train",
        "validation",
    }
    assert ratchet.client().get(path, params={"split": "holdout"}).status_code == 401
    assert len(ratchet.get(path, split="holdout")["items"]) == dataset["split_counts"]["holdout"]


def test_pages_hold_every_row_once(ratchet, dataset):
    path = f"/api/datasets/{dataset['id']}/cases"
    first = ratchet.get(path, limit=25)
    second = ratchet.get(path, limit=25, cursor=first["next_cursor"])
    assert [
        (case["input"], case["expected"]) for case in first["items"] + second["items"]
    ] == fruit_cases(50)
    assert second["next_cursor"] is None


def test_a_case_keeps_its_side_when_the_dataset_grows_and_is_reordered(ratchet, project, dataset):
    grown = ratchet.post(
        f"{project}/datasets", files={"file": ("d.csv", as_csv(fruit_cases(90)[::-1]))}
    )
    before, after = (
        {
            (case["input"], case["split"])
            for case in ratchet.get(f"/api/datasets/{each['id']}/cases")["items"]
        }
        for each in (dataset, grown)
    )
    assert before < after


def test_rows_that_could_never_be_answered_are_pointed_out(ratchet, project):
    content = "input,expected\na,sales\nb,Sales.\nc,sales\nd,\n"
    left_out, misspelt = ratchet.post(f"{project}/datasets", files={"file": ("c.csv", content)})[
        "notes"
    ]
    assert "left out (line 5)" in left_out
    assert "rows do (line 3)" in misspelt


def test_a_nul_character_in_a_case_is_replaced(ratchet, project):
    content = '{"input": "a\\u0000b \\ud800", "expected": "c"}'
    stored = ratchet.post(f"{project}/datasets", files={"file": ("c.jsonl", content)})
    assert (
        ratchet.get(f"/api/datasets/{stored['id']}/cases")["items"][0]["input"] == "a\ufffdb \ufffd"
    )


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "words"),
    [
        ("POST", "/api/projects", {"json": {}}, 422, "path: Give a path, a git_url or a name"),
        ("POST", "/api/projects", {"json": {"path": "/no/such"}}, 422, "does not exist"),
        ("POST", "/api/projects", {"json": {"path": "here"}}, 422, "relative"),
        ("POST", "/api/projects", {"json": {"name": "a\0"}}, 422, "NUL"),
        ("POST", "/api/projects", {"json": {"name": "a", "nmae": 1}}, 422, "nmae"),
        ("POST", "/api/projects", {"json": []}, 422, "body"),
        ("POST", "/api/projects", {"data": {"name": "a"}}, 415, "JSON"),
        (
            "POST",
            "/api/projects",
            {"content": "{", "headers": {"Content-Type": "application/json"}},
            400,
            "JSON",
        ),
        (
            "POST",
            "/api/projects",
            {"content": "[" * 100_000, "headers": {"Content-Type": "application/json"}},
            422,
            "deep",
        ),
        ("POST", "PROJECT/detect", {}, 422, "has no code"),
        ("POST", "PROJECT/datasets", {}, 422, "file"),
        (
            "POST",
            "PROJECT/datasets",
            {"files": {"file": ("c.csv", "a,b\n1,2")}},
            422,
            "It has: a, b",
        ),
        ("POST", f"/api/agents/{UUID(int=1)}/go", {"json": {"goal": "quality"}}, 404, "no agent"),
        (
            "POST",
            f"/api/agents/{UUID(int=1)}/go",
            {"json": {"goal": "quality", "limits": {"max_calls": 0}}},
            422,
            "limits.max_calls",
        ),
        ("GET", "/api/tasks/nonsense", {}, 404, "not found"),
        ("GET", "/api/tasks", {"params": {"cursor": "x"}}, 422, "cursor"),
    ],
)
def test_bad_requests_get_an_error_that_names_the_cause(
    ratchet, project, method, path, options, status, words
):
    response = ratchet.api.request(method, path.replace("PROJECT", project), **options)
    assert response.status_code == status
    assert words in response.json()["message"]
    assert response.json()["code"]


def test_secrets_and_keys_are_not_stored_in_the_clear(ratchet, project):
    assert ratchet.post(f"{project}/secrets", {"values": {"TOKEN": "hunter2-hunter2"}}) == {
        "names": ["TOKEN"]
    }
    stored = str([ratchet.sql(f"TABLE {table}") for table in ("project_secrets", "keys")])
    assert "TOKEN" in stored
    assert "hunter2" not in stored
    assert ratchet.api.headers["X-Loop-Key"] not in stored
    assert {
        (ratchet.home / name).stat().st_mode & 0o777 for name in ("loop.key", "secret.key")
    } == {0o600}


def test_a_rescan_keeps_an_agent_s_id_and_follows_new_commits(ratchet, folder):
    before = ratchet.agent(fruit_project(folder))
    with (folder / "ratchet.toml").open("a") as config:
        config.write("timeout = 9\n")
    commit_all(folder)
    after = ratchet.agent(folder)
    assert (after["id"], after["config"]["timeout"]) == (before["id"], 9)


def test_the_api_docs_are_served_without_the_internet(ratchet):
    assets = re.findall(r'(?:src|href)="([^"]+)"', ratchet.api.get("/api/docs").text)
    assert assets
    assert all(asset.startswith("/") and ratchet.api.get(asset).is_success for asset in assets)


def test_every_list_takes_a_limit_and_a_cursor(ratchet, project):
    def is_a_list(operation):
        return not operation.writes and operation.reply and "items" in operation.reply().fields

    unpaged = [
        each.name
        for each in filter(is_a_list, operations_by_name().values())
        if not each.request or not {"limit", "cursor"} <= each.request().fields.keys()
    ]
    # It is a digest, with a limit for each kind.
    assert unpaged == ["list_needs"]

    ratchet.post(f"{project}/secrets", {"values": {"A": "one", "B": "two"}})
    first = ratchet.get(f"{project}/secrets", limit=1)
    last = ratchet.get(f"{project}/secrets", limit=1, cursor=first["next_cursor"])
    assert [each["name"] for each in first["items"] + last["items"]] == ["A", "B"]
    assert last["next_cursor"] is None
