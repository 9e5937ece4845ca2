"""A task's progress names a model that does not answer."""

from app.core.database import transaction
from app.domain.tasks.models import Task
from tests.support.in_process import held_task, scripted_brain


def test_a_model_is_named_until_it_answers(database, model, monkeypatch):
    monkeypatch.setattr("app.domain.tasks.metered_brain._OVERDUE_SECONDS", 0)
    task = held_task()

    def waiting_for(*_):
        task.report_overdue()
        with transaction() as session:
            return Task.get(session, task.id).progress.waiting_for

    model.script = waiting_for
    assert scripted_brain(task, model).ask("Who?").text == f"the model scripted at {model.url}"
    assert waiting_for() is None
