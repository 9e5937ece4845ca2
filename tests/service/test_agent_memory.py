"""An agent's own memory, and its snapshots."""

import pytest

from app.core.database import transaction
from app.core.errors import TooLarge
from app.domain.memory import agent_memory
from app.domain.memory.agent_memory import MemoryQuery
from tests.support.in_process import new_agent


def test_an_agent_key_records_recalls_and_forgets_within_its_project(ratchet):
    projects = [ratchet.post("/api/projects", {"name": name}) for name in ("remembers", "other")]
    own, foreign = (
        f"/api/agents/{agent['id']}/memory"
        for project in projects
        for agent in [ratchet.post(f"/api/projects/{project['id']}/agents", {"name": "desk"})]
    )
    key = ratchet.post(
        "/api/keys", {"name": "desk", "scope": "agent", "project_id": projects[0]["id"]}
    )
    agent = ratchet.client(key["key"])
    for name, text in [
        ("ada", "Old"),
        ("ada", "Prefers refunds"),
        ("li", "喜欢退款"),
        ("bo", "5%"),
    ]:
        assert agent.post(own, json={"key": name, "text": text}).status_code == 201

    def keys(**query):
        return [entry["key"] for entry in agent.get(own, params=query).json()["items"]]

    assert keys() == ["ada", "bo", "li"]
    assert keys(q="who wants a refund?") == keys(key="ada") == ["ada"]
    assert (keys(q="退款"), keys(q="%"), keys(q="old")) == (["li"], ["bo"], [])
    assert keys(cursor=agent.get(own, params={"limit": 2}).json()["next_cursor"]) == ["li"]
    assert [agent.post(f"{own}/forget", json={"key": "bo"}).status_code for _ in "12"] == [200, 404]
    sizes = [{"key": "big", "text": "é" * 16384 + more} for more in ("", "x")]
    assert [agent.post(own, json=body).status_code for body in sizes] == [201, 413]
    assert "key" in agent.post(own, json={"key": "", "text": "x"}).json()["errors"]

    entry = {"key": "ada", "text": "x"}
    assert agent.get(foreign).status_code == agent.post(foreign, json=entry).status_code == 403
    assert agent.post(f"{foreign}/forget", json={"key": "ada"}).status_code == 403
    assert ratchet.client().post(own, json=entry).status_code == 401
    assert ratchet.get(foreign)["items"] == []


@pytest.mark.usefixtures("database")
def test_a_snapshot_is_named_by_its_content_and_never_changes():
    one, other = new_agent().id, new_agent().id
    entries = [("ada", "Prefers refunds"), ("bo", "Prefers vouchers")]
    with transaction() as session:
        assert agent_memory.freeze_memory(session, one) is None
        for agent_id, ordered in ((one, entries), (other, entries[::-1])):
            for entry in ordered:
                agent_memory.record_entry(session, agent_id, *entry)
        digest, before = (
            agent_memory.freeze_memory(session, one),
            agent_memory.search_memory(session, one, MemoryQuery("refund")),
        )
        assert agent_memory.freeze_memory(session, other) == digest

        agent_memory.forget_entry(session, one, "ada")
        agent_memory.record_entry(session, one, "cy", "Had a refund")

        assert agent_memory.freeze_memory(session, one) != digest
        assert agent_memory.search_frozen_memory(session, digest, MemoryQuery("refund")) == before
        assert [entry.key for entry in before.items] == ["ada"]
        assert agent_memory.search_frozen_memory(session, None, MemoryQuery()).items == []


@pytest.mark.usefixtures("database")
def test_a_full_memory_takes_changes_and_no_new_key(monkeypatch):
    monkeypatch.setattr(agent_memory, "MOST_ENTRIES", 1)
    agent_id = new_agent().id
    with transaction() as session:
        for text in ("one", "two"):
            agent_memory.record_entry(session, agent_id, "ada", text)
        with pytest.raises(TooLarge, match="Forget some"):
            agent_memory.record_entry(session, agent_id, "bo", "three")
