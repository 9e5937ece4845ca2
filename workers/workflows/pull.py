"""Pull: stores the traces of a window at a provider."""

from datetime import datetime
from itertools import count
from uuid import UUID

from app.core.database import Json
from app.domain.connections import Acquisition, acquire
from app.domain.tasks import Question, TaskRun
from app.integrations.providers import PullWindow
from schemas.connections import AcquisitionSchema

_CHOICES = {
    "retry": "That is mended: go on from where it stopped.",
    "stop": "Keep what was fetched, and end the task.",
}


def run(task: TaskRun) -> Json:
    connection_id, left = UUID(task.input["connection_id"]), task.input["max_traces"]
    window = PullWindow(*(datetime.fromisoformat(task.input[end]) for end in ("since", "until")))
    for attempt in count(1):
        acquisition = acquire(task, connection_id, window, left, attempt)
        left -= acquisition.traces
        if not (acquisition.needs_attention and _is_mended(task, acquisition)):
            break
    return {"acquisition": AcquisitionSchema().dump(acquisition)}


def _is_mended(task: TaskRun, acquisition: Acquisition) -> bool:
    question = Question(f"attention {acquisition.id}", str(acquisition.reason), _CHOICES)
    return task.ask(question) == "retry"
