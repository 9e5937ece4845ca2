"""Rollouts, in place of the results that calls and improvements held; a default limit on cost"""

import json
from typing import Any
from uuid import UUID, uuid4, uuid5

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import insert

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0016"
down_revision = "ratchet_0015"

_UNFINISHED_RUNS = """
SELECT call.task_id, call.request_hash, call.repeat, call.response, task.created_at
FROM task_calls call JOIN tasks task ON task.id = call.task_id
WHERE call.kind = 'agent' AND task.finished_at IS NULL AND call.response -> 'result' IS NOT NULL
"""
_IMPROVEMENTS = """
SELECT it.id, it.created_at, attempt.task_id, attempt.base_revision, attempt.revision
FROM improvements it JOIN attempts attempt ON attempt.id = it.attempt_id ORDER BY it.position
"""


def upgrade() -> None:
    create_record_table(
        "rollouts",
        reference("task_id", "tasks"),
        reference("case_id", "cases", nullable=True),
        *required(sa.String(32), "ending"),
        *required(sa.JSON(), "output"),
        *required(sa.Text(), "log"),
        *optional(sa.Text(), "revision", "encrypted_output", "error", "feedback"),
        *optional(sa.Double(), "score", "latency_ms", "cost_usd", "tokens"),
        *optional(sa.Double(), "retry_after", "answered_share"),
        *optional(sa.LargeBinary(), "steps"),
        sa.Column("paused_ms", sa.Double(), nullable=False, server_default="0"),
        sa.Column("requests", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("scorer_failed", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("is_outage", sa.Boolean(), nullable=False, server_default="false"),
    )
    op.create_index(None, "rollouts", ["task_id", "position"])
    op.create_index(None, "rollouts", ["task_id", "case_id"])
    op.add_column(
        "tasks",
        sa.Column("cost_limit_is_default", sa.Boolean(), nullable=False, server_default="false"),
    )
    op.alter_column("improvements", "case_scores", new_column_name="compared_cases")
    connection = op.get_bind()
    rollouts = sa.Table("rollouts", sa.MetaData(), autoload_with=connection, resolve_fks=False)
    _move_recorded_runs(connection, rollouts)
    _move_holdout_results(connection, rollouts)


def _move_recorded_runs(connection: sa.Connection, rollouts: sa.Table) -> None:
    """Only a task that can still resume reads its calls again."""
    for call in connection.execute(sa.text(_UNFINISHED_RUNS)).all():
        rollout_id, result = uuid4(), call.response["result"]
        kept = ("ending", "error", "log", "latency_ms", "cost_usd", "tokens")
        row = {
            **{name: result[name] for name in kept},
            "id": rollout_id,
            "created_at": call.created_at,
            "task_id": call.task_id,
            "output": "[secret]" if call.response["sealed_output"] else call.response["output"],
            "encrypted_output": call.response["sealed_output"],
            "retry_after": call.response["retry_after"],
        }
        connection.execute(rollouts.insert(), row)
        connection.execute(
            sa.text(
                "UPDATE task_calls SET response = CAST(:response AS json) "
                "WHERE task_id = :task_id AND request_hash = :request_hash AND repeat = :repeat"
            ),
            {**call._asdict(), "response": json.dumps({"rollout_id": str(rollout_id)})},
        )


def _move_holdout_results(connection: sa.Connection, rollouts: sa.Table) -> None:
    read = sa.text("SELECT compared_cases FROM improvements WHERE id = :id")
    write = sa.text("UPDATE improvements SET compared_cases = CAST(:cases AS json) WHERE id = :id")
    for record in connection.execute(sa.text(_IMPROVEMENTS)).all():
        cases, rows = connection.scalar(read, {"id": record.id}), []
        for case_id, case in cases.items():
            for side, commit in (
                ("baseline", record.base_revision),
                ("candidate", record.revision),
            ):
                # The finalists of one search share the baseline's rollouts.
                rollout_id = uuid5(record.task_id, f"{commit} {case_id}")
                place = {"task_id": record.task_id, "case_id": UUID(case_id), "revision": commit}
                rows.append(
                    {
                        **_columns(case[side]),
                        **place,
                        "id": rollout_id,
                        "created_at": record.created_at,
                    }
                )
                case[side] = [str(rollout_id)]
        if rows:
            connection.execute(insert(rollouts).on_conflict_do_nothing(), rows)
            connection.execute(write, {"id": record.id, "cases": json.dumps(cases)})


def _columns(result: dict[str, Any]) -> dict[str, Any]:
    failure = "retryable" if result["reliability"] is None else "error"
    return {
        **{name: result[name] for name in ("score", "output", "error", "latency_ms", "cost_usd")},
        "ending": failure if result["output"] is None else "answered",
        "answered_share": result["reliability"],
        "log": "",
    }
