"""Opens another worker's evaluation on this one, and runs the cases that it is handed."""

import os
from base64 import b64decode
from functools import partial
from pathlib import Path

from app.core.database import transaction
from app.core.errors import Conflict
from app.core.outages import retry_on_outage
from app.core.settings import settings
from app.core.text import first_of
from app.core.typed_json import from_json
from app.domain.datasets import Case
from app.domain.evaluation.opening import open_evaluation
from app.domain.evaluation.spreading import EvaluationWorkspace, HandedRun
from app.domain.execution import Environment
from app.domain.projects import Project, ProjectSource
from app.domain.tasks import BatchRun
from app.integrations.models import Models
from app.integrations.sandbox import chosen_sandbox


def run_batch(batch: BatchRun) -> None:
    """Run a batch's cases until it ends. Raises if this worker would measure something else."""
    workspace = EvaluationWorkspace.parse(batch.workspace)
    if workspace.is_sandboxed and not chosen_sandbox().name:
        raise Conflict("It has no sandbox, so evaluated code could read the holdout there.")
    # The caller's PATH names folders of another machine, which this one may lack.
    batch.shell_path = os.pathsep.join([batch.shell_path, os.environ.get("PATH", os.defpath)])
    with transaction() as session:
        project = Project.get(session, workspace.project_id)
    source = ProjectSource(project, workspace.base, batch.processes)
    models = Models(batch.processes, workspace.access, source.folder)
    with open_evaluation(batch, source, workspace.evaluator, models, workspace.granted) as opened:
        _make_ready(opened.environment, workspace)
        room = min(workspace.config.concurrency or settings().worker_cases, settings().worker_cases)
        for number, request in batch.calls(room):
            run = from_json(request, HandedRun)
            if run.patch and source.commit_patch(b64decode(run.patch)) != run.version.revision:
                raise Conflict("A candidate's patch gave another commit there.")
            case = retry_on_outage(partial(_case, run))
            opened.start_handed(run, case, partial(batch.make, number))


def _make_ready(environment: Environment, workspace: EvaluationWorkspace) -> None:
    if different := {
        name for name, _ in environment.copies.blobs.items() ^ workspace.copies.items()
    }:
        raise Conflict(f"It has other ignored files: {first_of(sorted(different), 3)}.")
    if (home := Path(workspace.home)) != settings().home and home.exists():
        environment.case_copies.append(home)
    environment.prepare()


def _case(run: HandedRun) -> Case:
    with transaction() as session:
        return Case.get(session, run.case_id)
