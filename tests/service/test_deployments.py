import subprocess
from itertools import pairwise

import pytest
from marshmallow import ValidationError

from app.core.database import transaction
from app.core.errors import Conflict
from app.domain.production.deployments import link_new_traces
from app.domain.projects.registry import add_local_project
from app.integrations.git.repositories import RevisionResolver
from tests.support.production import NEW, OLD, THIRD, Live, call, live_fixture  # noqa: F401


def git(folder, *arguments, stdin=None):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.check_output(command, text=True, input=stdin).strip()


def commit(folder, text, message):
    (folder / "prompt.txt").write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def repository(folder):
    folder.mkdir()
    git(folder, "init", "-q")
    return folder


def test_a_retry_records_nothing_new_and_a_return_is_a_rollback(live):
    old = live.deploy(-5, OLD)
    new = live.deploy(None, NEW)
    assert (live.deploy(-5, OLD), live.deploy(None, NEW)) == (old, new)

    live.move_to(1)
    back = live.deploy(None, OLD)
    assert [each["kind"] for each in live.deployments()] == ["rollback", "release", "release"]
    assert (back["origin"], back["improvement_id"], back["same_tree"]) == ("declared", None, None)


def test_bad_declarations_are_refused_by_field_and_record_nothing(live):
    live.deploy(-1, OLD)
    for fields in (
        {"deployed_at": live.at(1).isoformat()},
        {"deployed_at": "2020-01-01T10:00:00"},
        {"deployed_at": "0001-01-01T00:00:00+10:00"},
        {"deployed_at": live.at(-1).isoformat()},
        {"improvement_id": live.improvement(selected=False)},
        {"improvement_id": Live(live.clock).improvement()},
        {"release": " "},
        {"environment": "a\0b"},
    ):
        with pytest.raises(ValidationError) as refusal:
            live.deploy(0, **fields)
        assert list(refusal.value.messages) == list(fields)
    assert len(live.deployments()) == 1


def test_the_four_facts_stay_apart(live):
    def facts(improvement_id):
        found = call("get_improvement_facts", improvement_id=improvement_id)
        return [bool(found[name]) for name in ("evaluated", "selected", "deployed", "observed")]

    assert facts(live.improvement(THIRD, selected=False)) == [True, False, False, False]
    selected = live.improvement()
    assert facts(selected) == [True, True, False, False]
    live.deploy(0, improvement_id=selected)
    assert facts(selected) == [True, True, True, False]
    live.watch()
    live.measure()
    live.check(1)
    assert facts(selected) == [True, True, True, True]


def test_git_tells_the_tested_revision_from_an_identical_tree_and_from_other_files(
    live, repository
):
    tested, merged, other = (
        commit(repository, *each) for each in (("a", "Tested"), ("a", "Merged"), ("b", "Other"))
    )
    with transaction() as session:
        project = add_local_project(session, str(repository), None)
    live = Live(live.clock, project.id)
    improvement_id = live.improvement(tested)

    deployments = [
        live.deploy(-hours, revision, improvement_id=improvement_id)
        for hours, revision in enumerate((tested[:9], merged, other, THIRD, f"{tested}-dirty"))
    ]

    assert [(each["is_tested_revision"], each["same_tree"]) for each in deployments] == [
        (True, True), (False, True), (False, False), (False, None), (False, None),
    ]  # fmt: skip
    assert "a fact and not proof" in deployments[1]["revision_note"]
    live.traffic(0, 1, tested, count=5)
    live.traffic(0, 1, tested[:7], count=5)
    live.watch()
    live.measure()
    assert live.compared(1)["verdict"] == "insufficient_evidence"


def test_ticks_run_no_git_for_a_short_hash_that_is_linked(live, repository, monkeypatch):
    tested = commit(repository, "a", "Tested")
    with transaction() as session:
        project = add_local_project(session, str(repository), None)
    live = Live(live.clock, project.id)
    improvement_id = live.improvement(tested)
    for _ in range(2):
        live.traffic(-1, 0, tested[:8], count=1, release="2")
        link_new_traces()
        monkeypatch.setattr(RevisionResolver, "_ask", lambda *_: pytest.fail("It ran git."))
    assert [each["improvement_id"] for each in live.deployments()] == [improvement_id]


def test_an_ambiguous_short_hash_matches_nothing(repository):
    # With a fixed time these are the same each run, and some share their first four digits.
    commits = (
        f"commit refs/heads/many\ncommitter T <t@example.com> 0 +0000\ndata <<E\n{n}\nE\n"
        for n in range(1000)
    )
    git(repository, "fast-import", "--quiet", stdin="".join(commits))
    hashes = sorted(git(repository, "rev-list", "many").split())
    twin = next(a for a, b in pairwise(hashes) if a[:4] == b[:4])

    revisions = RevisionResolver([repository])
    assert not revisions.match(twin[:4], twin)
    assert revisions.match(twin[:12].upper(), twin)


@pytest.mark.parametrize("by_declaring", [False, True])
def test_a_trace_reported_link_has_no_time_and_no_verdict_until_a_person_enters_one(
    live, by_declaring
):
    improvement_id = live.improvement(selected=False)
    live.traffic(-24, -2, OLD, 200, release="r-aaa")
    live.traffic(-2, -1, NEW, count=1)
    link_new_traces()
    assert live.deployments() == []

    for _ in range(2):
        live.traffic(-1, 0, NEW, release="r-bbb")
        link_new_traces()
    (link,) = live.deployments()
    assert (link["origin"], link["deployed_at"]) == ("trace_reported", None)
    assert (link["improvement_id"], link["is_tested_revision"]) == (improvement_id, True)
    live.watch()
    live.measure()
    untimed = live.compared()
    assert (untimed["verdict"], untimed["reference"]["n"]) == ("insufficient_evidence", 0)
    assert link["id"] in untimed["next_step"]

    time = {"deployed_at": live.at(-2).isoformat()}
    if by_declaring:
        live.deploy(-2)
    else:
        call("enter_deployment_time", time, deployment_id=link["id"])
    timed = live.compared()
    assert (timed["verdict"], timed["deployment_id"]) == ("improved", link["id"])
    with pytest.raises(Conflict, match="has a time already"):
        call(
            "enter_deployment_time",
            {"deployed_at": live.start.isoformat()},
            deployment_id=link["id"],
        )
