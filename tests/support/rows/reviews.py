NEW = "gen_random_uuid(), now()"
STATEMENTS = (
    "INSERT INTO rubrics (id, created_at, agent_id, version, text, origin) "
    f"SELECT {NEW}, id, 1, 'Is it right?', 'edited' FROM agents",
    "INSERT INTO rollout_reviews (id, created_at, rollout_id, is_good, reviewer) "
    f"SELECT {NEW}, id, true, 'Ada' FROM rollouts",
    "INSERT INTO blind_reviews "
    "(id, created_at, improvement_id, alike, counted, was_verified, first_reason, first_basis) "
    f"SELECT {NEW}, id, 0, 0, verified, reason, 'judge' FROM improvements",
    "INSERT INTO reviewed_pairs (id, created_at, review_id, case_id, number, scored, "
    f"candidate_is_left) SELECT {NEW}, review.id, cases.id, 1, 1, true "
    "FROM blind_reviews review, cases",
    "INSERT INTO scoring_runs (id, created_at, monitor_id, task_id, traces) "
    f"SELECT {NEW}, monitor_id, task_id, 1 FROM monitor_checks",
    "INSERT INTO judged_traces (id, created_at, rubric_id, trace_key, score, reason) "
    f"SELECT {NEW}, rubrics.id, traces.key, 1, 'Yes' FROM rubrics, traces",
    "INSERT INTO waiting_logs SELECT id, 'trace', 'span', '[]', 2, now() FROM projects",
)


def leave_rows(install, verified_go_task):
    """They are written directly, since making them for real takes a whole journey."""
    for statement in STATEMENTS:
        install.sql(f"{statement} LIMIT 1")
