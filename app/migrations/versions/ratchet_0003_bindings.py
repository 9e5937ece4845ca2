"""Agents' bindings, and projects from a git URL"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0003"
down_revision = "ratchet_0002"


def upgrade() -> None:
    op.alter_column("agents", "active", new_column_name="present")
    for name in ("framework", "path", "line"):
        op.alter_column("agents", name, nullable=True)
    op.add_column("agents", sa.Column("memory_store", sa.Text()))
    op.add_column("agents", sa.Column("selector", sa.JSON()))
    op.add_column("agents", sa.Column("detected", sa.JSON()))
    op.alter_column("agents", "prompt_paths", new_column_name="prompts")
    op.execute(
        "UPDATE agents SET prompts = (SELECT coalesce("
        "json_agg(json_build_object('path', file, 'line', 1, 'slot', file)), '[]')"
        " FROM json_array_elements_text(prompts) AS file)"
    )
    # What the next scan knows them by. Namesakes had their path before their name.
    op.execute(
        "UPDATE agents SET detected = json_build_object('marks', json_build_object("
        "'name', CASE WHEN starts_with(name, path || ':') THEN substr(name, length(path) + 2)"
        " ELSE name END, 'path', path, 'anchor', '', 'wording', null),"
        " 'model', model, 'prompts', prompts, 'tools', '[]'::json, 'tool_paths', '[]'::json)"
    )
    for name, kind, value in (
        ("origin", sa.String(32), "code"),
        ("excluded", sa.Boolean(), "false"),
        ("selector_confirmed", sa.Boolean(), "false"),
        ("tools", sa.JSON(), "[]"),
        ("edited", sa.JSON(), "[]"),
    ):
        op.add_column("agents", sa.Column(name, kind, nullable=False, server_default=value))
        op.alter_column("agents", name, server_default=None)
    for name in ("git_url", "git_ref", "encrypted_credentials", "revision"):
        op.add_column("projects", sa.Column(name, sa.Text()))
    op.create_unique_constraint(op.f("uq_projects_git_url"), "projects", ["git_url"])
