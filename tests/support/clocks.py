"""A clock that a test moves, for its own process or for a whole install."""

from datetime import UTC, datetime, timedelta

from app.core.clock import OFFSET_FILE


class MovedClock:
    """Pass `variables` to `new_install`, or set them with `monkeypatch`."""

    def __init__(self, folder):
        self._file = folder / "clock-offset"
        self.variables = {OFFSET_FILE: str(self._file)}
        self.move_to(datetime.now(UTC))

    def now(self):
        return datetime.now(UTC) + self._offset

    def advance(self, **duration):
        self.move_to(self.now() + timedelta(**duration))

    def move_to(self, moment):
        self._offset = moment - datetime.now(UTC)
        # Replaced whole, so that no process reads half of it.
        written = self._file.with_suffix(".new")
        written.write_text(str(self._offset.total_seconds()))
        written.replace(self._file)
