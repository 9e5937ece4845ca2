"""A project that begins with traces alone."""

import pytest

from tests.support.assessing import Assessed, run
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.projects import fruit_project
from tests.support.traces import push


@pytest.mark.parametrize("is_url", [False, True])
def test_it_gets_its_code_later_and_keeps_its_traces_and_agent(ratchet, folder, is_url):
    project = Assessed(ratchet).push(run(1, agent="fruit", error="boom"))
    project.assess()
    (seen,) = project.all("agents")
    source = fruit_project(folder).as_uri() if is_url else fruit_project(folder)

    Commands(ratchet).output("agents", "detect", source, "--name", project.name)

    (agent,) = project.all("agents")
    assert (agent["id"], agent["owned_paths"]) == (seen["id"], ["prompt.txt"])
    assert project.issue("failed_run")["agent_id"] == agent["id"]
    assert len(project.all("traces")) == 1


def test_a_name_moves_no_code_and_replaces_none(ratchet, tmp_path):
    one, other = (str(fruit_project(tmp_path / name)) for name in ("one", "other"))
    with_code, without = Assessed(ratchet, one), Assessed(ratchet)

    assert ratchet.post("/api/projects", {"path": one, "name": without.name})["id"] == with_code.id
    added = ratchet.post("/api/projects", {"path": other, "name": with_code.name})

    assert added["id"] != with_code.id
    assert [ratchet.get(it.path)["path"] for it in (with_code, without)] == [one, None]


def test_refused_pushes_at_the_budget_raise_one_alert(ratchet):
    project = Assessed(ratchet).push(run(1), run(2))
    ratchet.post(f"{project.path}/evidence", {"budget_bytes": 1024})

    assert [push(ratchet.api, project.id, *run(n)).status_code for n in (3, 4)] == [503, 503]

    (alert,) = ratchet.get("/api/alerts", project_id=project.id)["items"]
    assert alert["kind"] == "evidence_budget"
    assert f"Raise it (POST {project.path}/evidence)" in alert["text"]
    assert Visitor(ratchet).visit(f"/projects/{project.id}/storage").status == 200
    # The stack is shared, and its doctor would name a full project.
    ratchet.post(f"{project.path}/evidence", {"budget_bytes": 2**30})
