"""`ratchet worker`: checks that this machine fits a service, and becomes its worker of cases."""

import signal
import sys

from kombu.exceptions import OperationalError

from app.core.broker import Queue, make_publisher
from app.core.database import engine, transaction
from app.core.errors import Conflict, RatchetError, Unavailable
from app.core.keys import make_home
from app.core.processes import ProcessGroup
from app.core.settings import settings
from app.domain.tasks import recent_pulses, why_incompatible
from app.migrations.upgrade import require_current
from app.stack import case_worker_command

_PING_SECONDS = _GRACE_SECONDS = 5


def require_same_service() -> None:
    """Raise unless a service of this version and secret key runs on this database and Redis."""
    require_current(settings().database_url or "")
    with transaction() as session:
        service = [pulse for pulse in recent_pulses(session) if pulse.role == Queue.SEARCHES]
    if not service:
        raise Unavailable("No Ratchet service is running on RATCHET_DATABASE_URL. Start it first.")
    if all(reasons := [why_incompatible(pulse) for pulse in service]):
        raise Conflict(str(reasons[0]))
    try:
        answers = make_publisher(settings().redis_url).control.ping(timeout=_PING_SECONDS, limit=1)
    except (OperationalError, KeyError, ValueError) as error:
        raise Unavailable(f"Cannot reach Redis ({error}). Check RATCHET_REDIS_URL.") from None
    if not answers:
        raise Unavailable("No worker of the service answers on RATCHET_REDIS_URL. Check it.")


def run_worker() -> int:
    """Run a worker of cases until it exits or a signal comes, and return the exit code."""
    # Celery's own answer to Ctrl-C is to wait for its batches, which last as long as a search.
    worker = ProcessGroup(case_worker_command(), signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return worker.process.wait()
    except KeyboardInterrupt:
        worker.ask_to_stop()
        return 0
    finally:
        worker.end(_GRACE_SECONDS)


if __name__ == "__main__":
    try:
        require_same_service()
        make_home()
    except RatchetError as refusal:
        sys.exit(f"Error: {refusal}")
    engine().dispose()
    sys.stderr.write("Joined the service. This machine runs its cases until Ctrl-C.\n")
    sys.exit(run_worker())
