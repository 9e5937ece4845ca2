from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.support.pushing import push_traffic


def leave_rows(install, verified_go_task):
    """The monitor is never enabled, so that its rows stay as they are."""
    project = install.post("/api/projects", {"name": f"monitored-{uuid4().hex[:8]}"})
    shop = {"name": "shop", "selector": {"service": "shop"}}
    agent = install.post(f"/api/projects/{project['id']}/agents", shop)
    path = f"/api/agents/{agent['id']}"
    now = datetime.now(UTC)
    push_traffic(install, project["id"], now - timedelta(hours=1), now, "first", 100, count=2)
    place = {"environment": "production"}
    install.post(f"{path}/deployments", {"release": "1", "revision": "first", **place})
    added = install.post(f"{path}/monitors", place | {"enabled": False})
    monitor = f"/api/monitors/{added['id']}"
    install.post(f"{monitor}/measurements", {"metric": "latency_ms", "accepted": True})
    assert install.finish(install.post(f"{monitor}/analyze"))["state"] == "succeeded"
