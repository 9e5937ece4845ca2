"""Signing in, and what every form of the web admin does."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.browsing import Page, Visitor

MARKUP = '<script>alert("x")</script>'


@pytest.fixture
def agent(ratchet):
    """It has no code, so its Go ends at once."""
    project = ratchet.post("/api/projects", {"name": f"web {MARKUP}"})
    return ratchet.post(f"/api/projects/{project['id']}/agents", {"name": MARKUP})


def tasks_of(ratchet, agent):
    return ratchet.get(f"/api/agents/{agent['id']}/activity")["items"]


def test_a_link_signs_in_once_and_a_revoked_key_signs_out(ratchet):
    key = ratchet.post("/api/keys", {"name": "ada", "scope": "admin"})
    link = ratchet.client(key["key"]).post("/api/sign-in-links").json()["path"]
    assert key["key"] not in link
    first, second = Visitor(ratchet, None), Visitor(ratchet, None)
    assert "Sign out" in first.visit(f"{link}&next=/tasks").text
    assert "was used" in second.visit(link, status=401).text
    assert first.http.post("/api/projects", json={"name": "by cookie"}).status_code == 401
    ratchet.post(f"/api/keys/{key['id']}/revoke")
    assert first.visit("/tasks").path == "/sign-in?next=%2Ftasks"


def test_signing_out_ends_every_copy_of_the_cookie_and_no_other_session(ratchet):
    owner, other, copy = Visitor(ratchet), Visitor(ratchet), Visitor(ratchet, None)
    copy.http.cookies.update(dict(owner.http.cookies))
    assert copy.visit("/settings/keys").path == "/settings/keys"
    assert copy.http.get("/flower/api/workers").status_code == 200

    owner.http.post("/sign-out", data=owner.visit("/tasks").form("Sign out"))

    assert copy.visit("/settings/keys").path.startswith("/sign-in")
    assert copy.http.get("/flower/api/workers").status_code == 401
    assert other.visit("/settings/keys").path == "/settings/keys"
    ratchet.sql("UPDATE browser_sessions SET expires_at = now()")
    assert other.visit("/settings/keys").path.startswith("/sign-in")


def test_the_link_to_flower_needs_no_second_sign_in(ratchet):
    reader = Visitor(ratchet, "read")
    link = next(link for link in reader.visit("/settings/service").links if "flower" in link)
    assert "/flower/static/js/flower.js" in reader.http.get(link).text
    stranger = ratchet.client().get(link, headers={"Accept": "text/html"})
    assert stranger.headers["Location"] == "/sign-in?next=%2Fflower%2F"


@pytest.mark.parametrize("onward", ["//other.test", "/\\other.test", "http://other.test", "/\t/x"])
def test_signing_in_leads_to_no_other_site(ratchet, onward):
    visitor = Visitor(ratchet, None)
    values = visitor.visit("/sign-in").form("Sign in") | {"key": ratchet.api.headers["X-Loop-Key"]}
    sent = visitor.http.post(
        "/sign-in", params={"next": onward}, data=values, follow_redirects=False
    )
    assert (sent.status_code, sent.headers["Location"]) == (303, "/")


def test_a_wrong_key_and_an_agent_s_key_do_not_sign_in(ratchet, agent):
    body = {"name": "bot", "scope": "agent", "project_id": agent["project_id"]}
    page = Visitor(ratchet, None).visit("/sign-in")
    assert "not valid" in page.press("Sign in", key="wrong").text
    assert (
        "an agent's key" in page.press("Sign in", key=ratchet.post("/api/keys", body)["key"]).text
    )


def test_a_form_needs_its_token_and_a_viewer_who_may_write(ratchet, agent):
    path, reader = f"/agents/{agent['id']}", Visitor(ratchet, "read")
    page = Visitor(ratchet).visit(path)
    refused = page.press("Go", details="keep this", _csrf="")
    assert (refused.status, refused.form("Go")["details"]) == (403, "keep this")
    assert "Go: sign in first" in reader.visit(path).text
    own_token = {"_csrf": reader.visit("/sign-in").form("Sign in")["_csrf"]}
    assert reader.http.post(path, data=page.form("Go") | own_token).status_code == 403
    assert tasks_of(ratchet, agent) == []


def test_a_form_keeps_what_was_typed_and_shows_the_error_by_its_field(ratchet, agent):
    typed = {"details": f"\n{MARKUP}\nline", "goal": "cost", "limits.max_calls": "0"}
    page = Visitor(ratchet).visit(f"/agents/{agent['id']}").press("Go", typed)
    assert page.status == 422
    assert typed.items() <= page.form("Go").items()
    assert "Most agent calls Must be greater than or equal to 1" in page.text
    assert "Most agent calls Enter a whole" in page.press("Go", {"limits.max_calls": "1,5"}).text
    assert MARKUP in page.text
    assert "<script>alert" not in page.response.text
    assert "default-src 'none'" in page.response.headers["Content-Security-Policy"]


def test_a_double_click_starts_one_task(ratchet, agent):
    visitor, path = Visitor(ratchet), f"/agents/{agent['id']}"
    values = visitor.visit(path).form("Go")
    with ThreadPoolExecutor(2) as pool:
        pages = pool.map(lambda _: Page(visitor, visitor.http.post(path, data=values)), range(2))
    (task,) = tasks_of(ratchet, agent)
    assert [page.path for page in pages] == [f"/tasks/{task['id']}"] * 2


@pytest.mark.parametrize(
    "plan", ["", "[]", '{"id": "x", "operation": "gone"}', '{"id": "x", "operation": "get_patch"}']
)
def test_a_form_that_ratchet_did_not_make_is_refused(ratchet, agent, plan):
    assert Visitor(ratchet).visit(f"/agents/{agent['id']}").press("Go", _plan=plan).status == 400


def test_a_missing_page_is_a_page_and_a_missing_route_is_json(ratchet):
    visitor = Visitor(ratchet)
    assert "no such page" in visitor.visit("/nowhere", status=404).text
    assert "state: Must be one of" in visitor.visit("/tasks?state=x", status=422).text
    assert visitor.http.get("/api/nowhere").json()["code"] == "not_found"
