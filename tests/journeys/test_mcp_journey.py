"""Both loops through the SDK's client, with a scripted agent and a scripted brain."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.support.mcp_clients import connected
from tests.support.projects import FEW_CASES, fruit_project, git
from tests.support.pushing import push_traffic


def test_from_a_folder_to_a_verdict_and_an_approved_proposal(ratchet, folder, model, tmp_path):
    fruit_project(folder, cases=FEW_CASES)
    with connected(ratchet) as tool:
        project = {"project_id": tool("add_project", path=str(folder))["id"]}
        tool.finish(tool("detect_agents", **project))
        agent = {"agent_id": tool("list_agents", **project)["items"][0]["id"]}
        go = tool("go", **agent, goal="quality", idempotency_key=agent["agent_id"])
        assert go["state"] == "queued"

    # The task outlives the client that started it.
    with connected(ratchet, "sse") as tool:
        assert tool("go", **agent, goal="quality", idempotency_key=agent["agent_id"]) == go
        result = tool.finish(go)
        assert result["outcome"] == "verified"
        improvement = {"improvement_id": result["improvement_id"]}
        tested = tool("select_improvement", **improvement)
        (tmp_path / "patch").write_text(tool("get_patch", **improvement)["content"])
        git(folder, "apply", tmp_path / "patch")

        now, place = datetime.now(UTC), {"environment": "production"}
        times = [now - timedelta(hours=hours) for hours in (4, 2, 0)]
        push_traffic(ratchet, project["project_id"], *times[:2], tested["base_revision"], 200)
        push_traffic(ratchet, project["project_id"], *times[1:], tested["revision"], 100)
        tool("edit_agent", **agent, selector={"service": "shop"})
        release = {"release": "2", "revision": tested["revision"]}
        tool(
            "record_deployment",
            **agent,
            **improvement,
            **place,
            **release,
            deployed_at=times[1].isoformat(),
        )
        monitor = {"monitor_id": tool("add_monitor", **agent, **place, enabled=False)["id"]}
        tool("define_measurement", **monitor, metric="latency_ms", threshold=20, accepted=True)
        tool.finish(tool("analyze_now", **monitor))
        (comparison,) = tool("list_observations", **monitor)["items"][0]["comparisons"]
        assert comparison["verdict"] == "improved"

    name = f"greeter-{uuid4().hex[:8]}"
    within = {"X-Ratchet-Project": project["project_id"]}
    ratchet.post(f"/api/prompts/{name}", {"text": "Greet {user}."}, headers=within)
    ratchet.post("/api/events", [{"agent": name, "reward": 0}] * 5, headers=within)
    model.replies("Greet {user} warmly.")
    with connected(ratchet) as tool:
        assert tool("loop_health", agent=name)["items"][0]["status"] == "underperforming"
        tool.finish(tool("loop_trigger", brain=model.as_brain))
        (proposal,) = tool("loop_proposals", agent=name, state="pending")["items"]
        assert tool("get_prompt", agent=name)["text"] == "Greet {user}."
        assert tool("loop_approve", proposal_id=proposal["id"])["state"] == "approved"
        assert "approved" in tool.refusal("loop_reject", proposal_id=proposal["id"])
        assert tool("get_prompt", agent=name)["text"] == "Greet {user} warmly."
        assert tool("loop_cycles")["items"]
        assert tool("loop_status")["proposals"]["approved"] >= 1
