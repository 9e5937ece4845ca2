"""A real evaluation in this process, for tests that use the `database` fixture."""

import json
import os
import sys
from contextlib import contextmanager

from app.config.reading import parse_config
from app.core.broker import Queue
from app.core.database import transaction
from app.domain.agents.bindings import BindingEdit, add_agent
from app.domain.datasets.models import Split
from app.domain.datasets.sources import import_dataset
from app.domain.datasets.store import all_cases, cases_of
from app.domain.evaluation.models import Evaluator
from app.domain.evaluation.opening import open_evaluation
from app.domain.evaluation.scorers.catalogue import pin_scorer
from app.domain.memory.agent_memory import freeze_memory
from app.domain.projects.registry import add_local_project
from app.domain.projects.sources import ProjectSource, take_base
from app.domain.tasks import lifecycle
from app.domain.tasks.budget import Limits
from app.domain.tasks.models import Step, Task, answer_step
from app.domain.tasks.run import TaskRun, claim
from app.domain.tasks.workflows import Workflow
from app.integrations.brains.access import HostedAccess
from app.integrations.models import Models
from schemas.tasks import TaskSchema
from tests.support.projects import write_files

# A dollar for a thousand tokens read, and ten for a thousand written.
PRICES = "scripted=1000/10000"
# With this Python first, agents are lent its libraries.
_INPUT = {"shell_path": os.pathsep.join([f"{sys.prefix}/bin", os.defpath])}
NUMBERS = [{"input": f"number {index}", "expected": str(index)} for index in range(80)]


class Rig:
    """A project, its agent `bot` and a task. `table` is that agent's part of ratchet.toml."""

    def __init__(self, folder, table, files, *, rows=NUMBERS, model=None, path=None, **limits):
        write_files(folder, files)
        self._model, self.prices = model, PRICES
        self._config = parse_config(f"[agents.bot]\n{table}".encode())["bot"]
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        with transaction() as session:
            self._project = add_local_project(session, str(folder), None)
            self.agent_id = add_agent(session, self._project.id, BindingEdit(name="bot")).id
            self._dataset = import_dataset(session, self._project.id, "cases.jsonl", content)
            self.cases = cases_of(session, self._dataset.id, Split.TRAIN)
            workflow = Workflow("test", Queue.SHORT, dict, dict)
            task_input = {"shell_path": path} if path else _INPUT
            self.task_id = lifecycle.submit(
                session, workflow, task_input, Limits(**limits), False
            ).id

    @contextmanager
    def evaluation(self):
        """Each one after the first is a resume."""
        with transaction() as session:
            Task.get(session, self.task_id).state = "queued"
            digest = freeze_memory(session, self.agent_id)
        task = TaskRun(claim(self.task_id))
        source = ProjectSource(
            self._project, take_base(self._project, task.processes), task.processes
        )
        self.base = source.base.revision
        evaluator = Evaluator(
            agent_id=self.agent_id,
            dataset_id=self._dataset.id,
            config=pin_scorer(self._config, source, self._dataset.is_labelled, None),
            memory_digest=digest,
        )
        model = self._model
        access = HostedAccess(model and model.url, model and model.key, self.prices)
        models = Models(task.processes, access, source.folder)
        try:
            with open_evaluation(task, source, evaluator, models) as evaluation:
                yield evaluation
        finally:
            task.processes.close()

    def run(self, count=1, second_try=False):
        with self.evaluation() as evaluation:
            return list(evaluation.results(self.base, self.cases[:count], "Test", second_try))

    def case(self, case_input):
        with transaction() as session:
            return next(it for it in all_cases(session, self._dataset) if it.input == case_input)

    def answer(self, question, text):
        """Record a person's answer, which the next evaluation finds."""
        with transaction() as session:
            name = answer_step(question.key)
            session.add(Step(task_id=self.task_id, name=name, result={"answer": text}))

    @property
    def spent(self):
        with transaction() as session:
            return TaskSchema().dump(Task.get(session, self.task_id))["spent"]
