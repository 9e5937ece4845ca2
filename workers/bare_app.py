"""The Celery app without its tasks. Beat and Flower run none, and start in half the time on it."""

from celery import signals

from app.core.broker import Queue, make_celery
from app.core.logs import log_as_json
from app.core.settings import settings
from app.domain.tasks import celery_name

_TICK_SECONDS = 1

celery = make_celery(settings().redis_url)
celery.conf.beat_schedule = {
    "tick": {
        "task": celery_name("tick"),
        "schedule": _TICK_SECONDS,
        "options": {"queue": Queue.TICKS.value},
    }
}
# A worker gives its first warnings before it sets up logging.
for signal in (signals.celeryd_init, signals.setup_logging):
    signal.connect(lambda **_: log_as_json(), weak=False)
