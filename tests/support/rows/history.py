import json


def leave_rows(install, verified_go_task):
    """The pending write is not due for a day, so that it stays."""
    improvement = install.get(f"/api/improvements/{verified_go_task['result']['improvement_id']}")
    agent = install.get(f"/api/agents/{improvement['agent_id']}")
    install.post(f"/api/agents/{agent['id']}/memory", {"key": "ada", "text": "Prefers refunds"})
    install.sql(
        "INSERT INTO frozen_entries (digest, key, text, updated_at) "
        "SELECT 'a digest', key, text, updated_at FROM memory_entries"
    )
    lesson = install.get(f"/api/projects/{agent['project_id']}/lessons")["items"][0]
    install.sql(
        "INSERT INTO lesson_uses (id, created_at, task_id, label, stance, lesson_id, version) "
        "VALUES (gen_random_uuid(), now(), %s, %s, 'recalled', %s, 1)",
        *(verified_go_task["id"], lesson["label"], lesson["id"]),
    )
    wording = {name: lesson[name] for name in ("kind", "title", "text", "uncertainty", "evidence")}
    install.sql(
        "INSERT INTO pending_lessons (id, created_at, project_id, key, draft, failures, due_at) "
        "VALUES (gen_random_uuid(), now(), %s, 'later', %s, 1, now() + interval '1 day')",
        agent["project_id"],
        json.dumps({"agent_id": agent["id"], "wording": wording, "keep_first": False}),
    )
