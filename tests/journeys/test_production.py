"""The outer loop, with real beat and workers."""

import shlex
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from tests.support.clocks import MovedClock
from tests.support.commands import Commands
from tests.support.installs import wait_until
from tests.support.projects import FEW_CASES, fruit_project
from tests.support.pushing import push_traffic

OLD, NEW = "a" * 40, "b" * 40
HALF_A_DAY = timedelta(hours=12)


def test_a_week_with_a_gain_a_restart_and_its_loss_gives_two_alerts_and_two_lesson_versions(
    new_install, tmp_path
):
    clock = MovedClock(tmp_path)
    install = new_install(**clock.variables, CYCLE_ENABLED="false").up()
    project = install.post("/api/projects", {"name": "shop"})["id"]
    shop = {"name": "shop", "selector": {"service": "shop"}}
    agent = install.post(f"/api/projects/{project}/agents", shop)["id"]
    start, place = clock.now(), {"environment": "production"}
    push_traffic(install, project, start - 2 * HALF_A_DAY, start, OLD, 200)
    release = {"release": "2", "revision": NEW, "deployed_at": start.isoformat()}
    install.post(f"/api/agents/{agent}/deployments", place | release)
    monitor = f"/api/monitors/{install.post(f'/api/agents/{agent}/monitors', place)['id']}"
    latency = {"metric": "latency_ms", "threshold": 20, "current_hours": 24, "reference_hours": 24}
    install.post(f"{monitor}/measurements", latency | {"accepted": True})

    def is_checked_since(moment):
        last = install.get(monitor)["last_check_at"]
        return last and datetime.fromisoformat(last) >= moment

    for half, later in pairwise((0, 2, 4, 5, 8, 9, 14)):
        since, until = start + half * HALF_A_DAY, start + later * HALF_A_DAY
        if half == 4:
            install.run("down")
            clock.move_to(until)
            install.up()
        else:
            ms, count = 100 if half < 8 else 200, 20 * max(later - half, 2)
            push_traffic(install, project, since, until, NEW, ms, count)
            clock.move_to(until + timedelta(minutes=20))
        wait_until(lambda until=until: is_checked_since(until))

    (series,) = install.get(f"{monitor}/series")["items"]
    looks = install.get(f"/api/series/{series['id']}/comparisons", closes_window=True)["items"]
    assert [each["verdict"] for each in reversed(looks)] == [
        "improved",
        "no_material_change",
        "insufficient_evidence",
        "no_material_change",
        "regressed",
        "no_material_change",
        "no_material_change",
    ]
    assert [gap["cause"] for gap in install.get(monitor)["coverage"]["gaps"]] == ["downtime"]
    assert [each["kind"] for each in install.get("/api/alerts")["items"]] == [
        "regressed",
        "improved",
    ]
    (lesson,) = install.get(f"/api/projects/{project}/lessons")["items"]
    versions = install.get(f"/api/lessons/{lesson['id']}/versions")["items"]
    assert sorted((it["version"], it["kind"]) for it in versions) == [
        (1, "improved"),
        (2, "regressed"),
    ]


def test_a_deployed_improvement_regresses_is_diagnosed_and_the_next_go_recalls_that(
    ratchet, folder, model
):
    improvement_id = ratchet.go(fruit_project(folder, cases=FEW_CASES))["result"]["improvement_id"]
    agent_id = ratchet.get(f"/api/improvements/{improvement_id}")["agent_id"]
    project_id = ratchet.get(f"/api/agents/{agent_id}")["project_id"]
    commands, in_project, now = Commands(ratchet), ("--project", project_id), datetime.now(UTC)
    deployed_at = now - timedelta(hours=2)
    record = ("deployments", "record", "--release", "2", "--revision", NEW, *in_project)
    record += ("--at", deployed_at.isoformat(), "--improvement", improvement_id)
    assert "improvement_id: It was not selected" in commands.refusal(*record)
    assert "no confirmed selector" in commands.refusal("monitors", "add", *in_project)

    ratchet.post(f"/api/improvements/{improvement_id}/select")
    assert "is not the tested one" in commands.output(*record)
    assert [commands.json(*record)] == commands.json("deployments", "list", *in_project)["items"]
    commands.output("agents", "edit", agent_id, "--service", "shop", *in_project)
    push_traffic(ratchet, project_id, deployed_at - HALF_A_DAY, deployed_at, OLD, 100)
    push_traffic(ratchet, project_id, deployed_at, now, NEW, 200)
    brain = {"RATCHET_MODEL": "openai:scripted", "RATCHET_MODEL_URL": model.url}
    brain["RATCHET_MODEL_KEY"] = model.key
    monitor = commands.json("monitors", "add", *in_project, **brain)["id"]
    try:
        suggested = commands.output("monitors", "suggest", monitor).splitlines()
        commands.output(*shlex.split(next(it for it in suggested if " latency_ms " in it))[1:])
        report = commands.output("monitors", "analyze", monitor)
        diagnosis = wait_until(lambda: ratchet.get(f"/api/monitors/{monitor}")["diagnosis_task_id"])
        assert ratchet.finish({"id": diagnosis})["result"]["traces"] == 80
        assert model.requests
    finally:
        commands.output("monitors", "pause", monitor)
    assert "Mean latency: regressed" in report
    assert "does not establish causation" in report
    assert "Mean latency regressed by" in commands.output("monitors", "show", monitor)

    advice = ratchet.get(f"/api/projects/{project_id}/recommendations")["items"][0]
    assert (advice["available"], advice["request"]["body"]["goal"]) == (True, "latency")
    again = ratchet.finish(ratchet.post(f"/api/agents/{agent_id}/go", {"goal": "quality"}))
    recalled = ratchet.get(f"/api/tasks/{again['id']}/lessons")["items"]
    lessons = ratchet.get(f"/api/projects/{project_id}/lessons")["items"]
    (lesson,) = (each for each in lessons if each["kind"] == "regressed")
    assert lesson["version"] == 2
    assert (lesson["id"], 2) in [(each["lesson_id"], each["version"]) for each in recalled]
