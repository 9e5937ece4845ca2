"""What each release stored opens whole, and its work goes on."""

import json
import re
from datetime import timedelta
from unittest import mock
from uuid import UUID

import pytest
from sqlalchemy import text

from app.core import clock
from app.core.database import transaction
from app.core.encryption import decrypt
from app.domain.memory.writes import retry_pending_lessons
from app.domain.tasks.execution import execute
from app.domain.tasks.workflows import OBSERVE, OPTIMIZE
from app.migrations.tables import metadata
from tests.compat.answers import losses
from tests.compat.machine_marks import CIPHERTEXT, sql_of
from tests.compat.make_state import MAKE, this_version
from tests.compat.opening import STATES, opened
from tests.docs.pages import ROOT
from tests.support.projects import git
from workers.workflows import observe, optimize

NEEDS = "/api/needs"


@pytest.fixture(scope="module", params=sorted(STATES.glob("*/")), ids=lambda state: state.name)
def old(request, new_database, tmp_path_factory):
    """It is read here, before any test writes to it."""
    with opened(request.param, new_database(), tmp_path_factory.mktemp("state")) as state:
        state.recorded = state.recorded_answers()
        state.answers = {address: state.answer(address) for address in state.recorded}
        with transaction() as session:
            state.tables = {
                name: session.scalars(text(f'SELECT it::text FROM "{name}" it')).all()
                for name in metadata().tables
            }
        yield state


def recorded(old, address):
    return old.recorded[address]["body"]


def test_this_version_has_a_stored_state():
    assert (STATES / this_version()).is_dir(), f"Make it with `{MAKE}`."


def test_the_manual_gives_each_releases_format_version():
    page = (ROOT / "docs" / "compatibility.md").read_text("utf-8")
    stored = {
        state.name: re.search(r"^ratchet_\d+$", sql_of(state), re.MULTILINE)[0]
        for state in STATES.glob("*/")
    }
    assert dict(re.findall(r"^\| ([\d.]+) \| `(\w+)`", page, re.MULTILINE)) == stored


def test_every_record_reads_back_as_it_was(old):
    # What waits for a person is no record. It is chosen from them, and checked below.
    records = {path: was for path, was in old.recorded.items() if not path.startswith(NEEDS)}
    # An upgrade gives the install's key a readable name.
    records = json.loads(json.dumps(records).replace('"LOOP_KEY"', '"Admin"'))
    found = [it for path, was in records.items() for it in losses(was, old.answers[path], path)]
    assert not found, "\n".join(found)
    kept = old.notes["rows"].keys() & old.tables.keys()
    assert [name for name in kept if len(old.tables[name]) < old.notes["rows"][name]] == []


def test_an_earlier_approval_is_in_the_prompts_history(old):
    versions = old.answer("/api/prompts/approved/versions")["body"]["items"]
    assert [[(it["kind"], it["by"]) for it in each["decisions"]] for each in versions] == [
        [("approved", "Admin")],
        [("activated", "Admin"), ("replaced", "Admin")],
    ]


def test_what_waited_for_a_person_still_does_but_for_decided_proposals(old):
    (path,) = (it for it in old.recorded if it.startswith(NEEDS))
    was, now = (
        [it["title"] for it in of[path]["body"]["items"]] for of in (old.recorded, old.answers)
    )
    # Release 0.1.0 went on listing a proposal after its decision.
    decided = [it for it in was if "awaits approval" in it and old.state.name == "0.1.0"]
    assert [it for it in was if it not in now] == decided


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"items": [{"cost": 0.5, "done": True, "new": 1}], "more": 1}, []),
        ({"items": [{"done": True}]}, [".items[0].cost is missing"]),
        ({"items": [{"cost": None, "done": True}]}, [".items[0].cost was 0.5, and is None"]),
        ({"items": [{"cost": 0.5, "done": 1}]}, [".items[0].done was True, and is 1"]),
        ({"items": []}, [".items was [{'cost': 0.5, 'done': True}], and is []"]),
    ],
)
def test_only_a_new_field_is_no_loss(now, found):
    assert list(losses({"items": [{"cost": 0.5, "done": True}]}, now, "")) == found


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ({"reason": "New.", "obstacle": "New.", "is_pending": True}, []),
        ({"reason": "New.", "obstacle": "Old.", "is_pending": False}, [".reason"]),
        ({"reason": "Old.", "obstacle": None}, [".obstacle"]),
    ],
)
def test_only_text_that_is_not_stored_may_have_new_words(now, lost):
    found = losses({"reason": "Old.", "obstacle": "Old."}, now, "")
    assert [it.split()[0] for it in found] == lost


def test_credentials_decrypt_and_are_stored_no_other_way(old):
    stored = "\n".join(row for rows in old.tables.values() for row in rows)
    # A remembered reply opens only with its Idempotency-Key.
    tokens = set(re.findall(CIPHERTEXT, stored))
    tokens -= set(re.findall(CIPHERTEXT, "\n".join(old.tables["remembered_requests"])))
    plain = "\n".join(map(decrypt, tokens))
    assert [it for it in old.notes["secrets"] if it not in plain or it in stored] == []
    checks = {it["name"]: it["ok"] for it in old.answer("/api/diagnosis")["body"]["checks"]}
    assert checks["credentials"]


def test_a_remembered_request_gets_its_first_reply_and_a_key_its_scope(old):
    sent = old.notes["remembered"]
    assert old.api.post(sent["path"], **sent["request"]).json() == sent["reply"]
    reader = old.client(sent["reply"]["key"])
    assert reader.get("/api/projects").status_code == 200
    assert reader.post("/api/projects", json={"name": "more"}).status_code == 403


def test_a_verified_improvement_is_delivered_as_a_patch_and_as_a_branch(old):
    result = recorded(old, f"/api/tasks/{old.notes['verified']}")["result"]
    path, folder = f"/api/improvements/{result['improvement_id']}", old.root / "projects" / "fruit"
    improvement = old.post(f"{path}/branch", {"name": "better"})
    assert git(folder, "rev-parse", "better").strip() == recorded(old, path)["revision"]

    (patch := old.root / "change.patch").write_bytes(old.api.get(f"{path}/patch").content)
    git(folder, "apply", patch)
    assert git(folder, "diff", "HEAD") != ""
    assert git(folder, "diff", improvement["revision"]) == ""


def test_an_interrupted_search_goes_on_with_its_secret_and_repeats_no_recorded_call(old):
    path = f"/api/tasks/{old.notes['interrupted']}"
    assert recorded(old, path)["state"] == "interrupted"
    assert recorded(old, path)["spent"]["calls"] > 10

    old.post(f"{path}/resume")
    execute(UUID(old.notes["interrupted"]), OPTIMIZE, optimize.run)

    task = old.answer(path)["body"]
    twin = recorded(old, f"/api/tasks/{old.notes['verified']}")
    assert (task["error"], task["result"]["outcome"]) == (None, "verified")
    # The same search ran without a stop in another project. The call in flight stays charged.
    assert task["spent"]["calls"] <= twin["spent"]["calls"] + 1
    # The OpenAPI spec does not describe a task's result, so its fields are held here.
    assert task["result"].keys() >= twin["result"].keys()
    assert task["result"]["holdout"].keys() >= twin["result"]["holdout"].keys()


def test_a_pending_proposal_is_approved_and_a_pending_lesson_written(old):
    proposal = old.post(f"/api/proposals/{old.notes['pending_proposal']}/approve")
    assert old.answer(f"/api/prompts/{proposal['agent']}")["body"]["version"] == 2

    def lessons():
        projects = recorded(old, "/api/projects?limit=1000")["items"]
        return str([old.answer(f"/api/projects/{it['id']}/lessons") for it in projects])

    assert old.notes["late_lesson"] not in lessons()
    later = clock.now() + timedelta(hours=2)
    with mock.patch.object(clock, "now", return_value=later):
        retry_pending_lessons()
    assert old.notes["late_lesson"] in lessons()


def test_a_series_keeps_its_history_and_goes_on_against_an_expected_level(old):
    result = recorded(old, f"/api/tasks/{old.notes['verified']}")["result"]
    agent_id = recorded(old, f"/api/improvements/{result['improvement_id']}")["agent_id"]
    monitors = recorded(old, "/api/monitors?limit=1000")["items"]
    (monitor,) = (it for it in monitors if it["agent_id"] == agent_id)
    path = f"/api/monitors/{monitor['id']}"
    (series,) = recorded(old, f"{path}/series?limit=1000")["items"]

    execute(UUID(old.post(f"{path}/analyze")["id"]), OBSERVE, observe.run)

    new, *earlier = old.answer(f"/api/series/{series['id']}/comparisons")["body"]["items"]
    assert (new["verdict"], round(new["expected"])) == ("improved", 202)
    assert not new["material_change"]
    (first,) = (it for it in earlier if it["material_change"])
    assert (first["verdict"], first["expected"] is None) == ("improved", old.state.name == "0.1.0")
