"""Pull: stores the traces of a window at a provider."""

from itertools import count

from app.core.typed_json import from_json
from app.domain.connections import Acquisition, acquire
from app.domain.tasks import PullInput, Question, TaskRun
from app.integrations.providers import PullWindow
from schemas.connections import AcquisitionSchema
from schemas.task_results import AcquisitionReport, PullResult

_CHOICES = {
    "retry": "That is mended: go on from where it stopped.",
    "stop": "Keep what was fetched, and end the task.",
}


def run(task: TaskRun[PullInput]) -> PullResult:
    """Pull the window. If a person must act first, ask, and then go on."""
    window, left = PullWindow(task.input.since, task.input.until), task.input.max_traces
    for attempt in count(1):
        acquisition = acquire(task, task.input.connection_id, window, left, attempt)
        left -= acquisition.traces
        if not (acquisition.needs_attention and _is_mended(task, acquisition)):
            break
    return PullResult(from_json(AcquisitionSchema().dump(acquisition), AcquisitionReport))


def _is_mended(task: TaskRun, acquisition: Acquisition) -> bool:
    question = Question(f"attention {acquisition.id}", str(acquisition.reason), _CHOICES)
    return task.ask(question) == "retry"
