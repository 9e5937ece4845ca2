"""A stored improvement with a real patch and commit."""

import shutil

from app.core.database import transaction
from app.core.processes import Processes
from app.core.settings import settings
from app.domain.changes.models import Attempt, AttemptStatus
from app.domain.improvements.commits import add_commit
from app.domain.improvements.models import Improvement
from app.domain.projects.models import Project
from app.domain.projects.sources import ProjectSource, take_base
from tests.support.in_process import held_task

FILES = {"app/prompt.txt": "Old\r\n", "app/gone.txt": "x\n", "notes.txt": "Notes\n"}
CHANGE = {"prompt.txt": b"New  \r\n", "gone.txt": None, "new é.bin": b"\0\xff"}


def improvement_of(
    agent, verified=True, change=CHANGE, summary="A new prompt", reason="The verdict."
):
    """As a worker leaves it, on a machine whose mirror this process cannot see."""
    with transaction() as session:
        project = Project.get(session, agent.project_id)
    source = ProjectSource(project, take_base(project, Processes()), Processes())
    revision = source.commit(change)
    attempt = Attempt(
        task_id=held_task({"agent_id": str(agent.id), "goal": "quality"}).id,
        number=2,
        proposer="reflection",
        summary=summary,
        status=AttemptStatus.FINALIST,
        reason="It led on validation.",
        base_revision=source.base.revision,
        revision=revision,
        patch=source.patch(revision),
    )
    verdict = {
        "goal": "quality",
        "verified": verified,
        "reason": reason,
        "compared_cases": {},
    }
    with transaction() as session:
        session.add(improvement := Improvement(agent_id=agent.id, attempt=attempt, **verdict))
        session.flush()
        add_commit(session, improvement, source)
    shutil.rmtree(settings().home / "mirrors" / f"{project.id}.git")
    return improvement
