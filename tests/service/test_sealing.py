"""The holdout stays out of worktrees and editors' prompts, whichever file holds it."""

import json

import pytest

from app.config.reading import AgentConfig
from app.core.database import transaction
from app.domain.changes.code import AgentCode
from app.domain.datasets import DatasetEdit, cases_of, import_dataset
from app.domain.datasets.models import Split
from app.domain.evaluation.opening import open_environment
from app.domain.projects.models import Project
from app.domain.projects.sources import ProjectSource, take_base
from app.integrations.brains.access import HostedAccess
from app.integrations.models import Models
from tests.support.in_process import held_task, new_agent
from tests.support.projects import as_csv, fruit_cases, write_files

CASES = fruit_cases(60)


@pytest.mark.usefixtures("database")
def test_the_file_behind_a_reviewed_dataset_and_its_other_formats_are_sealed(folder):
    agent, task = new_agent(path=str(folder)), held_task()
    with transaction() as session:
        project = Project.get(session, agent.project_id)
        imported = import_dataset(session, project.id, "first.txt", as_csv(CASES).encode())
        edit = DatasetEdit(session, imported, "Ada")
        edit.accept_all()
        reviewed = edit.store()
        held, *_ = cases_of(session, reviewed.id, Split.HOLDOUT)
        seen, *_ = cases_of(session, reviewed.id, Split.TRAIN)
    files = {
        "first.txt": as_csv(CASES),
        "cases.jsonl": "\n".join(json.dumps({"input": text}) for text, _ in CASES),
        "faq.csv": as_csv(CASES[1:]),
        "shots.csv": as_csv([(held.input, held.expected)]),
        "other.csv": as_csv([(seen.input, seen.expected)]),
        "bot.py": "open('other.csv'), open('shots.csv')",
        "unused.csv": as_csv([("never imported", "red")]),
        "grade.py": "how_it_is_scored = 1",
        "lib/far.py": "x = 0\n" * 5000 + "the_faulty_line = 1\n" + "x = 0\n" * 5000,
    }
    write_files(folder, files)
    source = ProjectSource(project, take_base(project, task.processes), task.processes)
    models = Models(task.processes, HostedAccess(None, None, None), folder)
    config = AgentConfig(run="true", score_command="python grade.py")

    with (
        open_environment(task, source, agent.id, config, models, dataset=reviewed) as environment,
        environment.worktree(source.base.revision) as worktree,
    ):
        assert sorted(file.name for file in worktree.glob("*.*s*")) == [
            "faq.csv",
            "other.csv",
            "shots.csv",
            "unused.csv",
        ]
        assert not (worktree / "first.txt").exists()
        code = AgentCode(environment, ["."])
        readable = code.readable(str)
        listing = code.listing('File "/srv/lib/far.py", line 5001', 10_000, readable)

    assert seen.input in listing
    assert held.input not in listing
    assert "the_faulty_line" in listing
    assert sorted(readable.paths) == ["bot.py", "lib/far.py", "other.csv"]
