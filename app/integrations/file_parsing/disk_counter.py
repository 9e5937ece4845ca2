"""A counter for more keys than fit in memory."""

import hashlib
import sqlite3
import weakref


class DiskCounter:
    """Counts keys in a temporary SQLite database."""

    def __init__(self) -> None:
        # Without a name, SQLite uses a temporary file once its small cache is full.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute("PRAGMA cache_size = -32000")
        self._database.execute("CREATE TABLE seen (key INTEGER PRIMARY KEY, times INTEGER)")

    def add(self, *key: str) -> int:
        """Count the key once more, and return its new count."""
        times: int = self._database.execute(
            "INSERT INTO seen VALUES (?, 1)"
            " ON CONFLICT (key) DO UPDATE SET times = times + 1 RETURNING times",
            (_hashed(key),),
        ).fetchone()[0]
        return times

    def has(self, *key: str) -> bool:
        """Return whether the key was ever added."""
        found = self._database.execute("SELECT 1 FROM seen WHERE key = ?", (_hashed(key),))
        return found.fetchone() is not None


def _hashed(key: tuple[str, ...]) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(key).encode(), digest_size=8).digest(), signed=True)
