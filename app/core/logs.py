"""The service's logs: one JSON object a line, with the id of the task that is being worked on."""

import json
import logging
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

from app.core.unknowns import without_none

current_task_id: ContextVar[str | None] = ContextVar("current_task_id", default=None)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "task_id": getattr(record, "task_id", None) or current_task_id.get(),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps(without_none(line))


def log_as_json() -> None:
    """Send logs to stderr as JSON. Libraries log only warnings, since they would log URLs."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("app", "workers", "__main__", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)


def cause_in(log: str) -> str:
    """Return a log's last error, or else its last line."""
    lines = log.strip().splitlines()
    for line in reversed(lines):
        with suppress(ValueError):
            match json.loads(line):
                case {"level": "error" | "critical", "message": str(message)}:
                    return message
    return lines[-1] if lines else "it logged nothing"
