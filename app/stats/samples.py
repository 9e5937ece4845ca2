"""One side's values, with the session and the hour of each."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_NO_SESSION = 0
# Fewer sessions often seem to agree less than they do, and a new window always has few.
_FEWEST_TO_MEASURE = 10
# Integers add up to the same sum in any order. Floats do not.
_FIXED_POINT = 2.0**32


class Sample:
    """Known values in any order. Sessions are integers or names, and 0 or None for none.

    Hours are counted from the end of the reference, and are all 0 unless given.

    Values are kept as rows, which everything that leads to a verdict treats separately. A monitor
    has one row. A simulation has one for each run.
    """

    def __init__(
        self, values: ArrayLike, sessions: ArrayLike | None = None, hours: ArrayLike = 0
    ) -> None:
        self.rows: Floats = np.atleast_2d(np.asarray(values, dtype=np.float64))
        self.n: int = self.rows.shape[1]
        self.hours: Integers = np.broadcast_to(np.asarray(hours, dtype=np.int64), self.n)
        if not np.isfinite(self.rows).all():
            raise ValueError("A sample holds finite values only. Leave unknown ones out.")
        self._ids = None if sessions is None else _numbered(sessions)
        if self._ids is not None and self._ids.shape != (self.n,):
            raise ValueError("A sample needs one session id for each value.")

    @cached_property
    def ordered(self) -> Floats:
        """Each row's values in ascending order."""
        ordered = np.sort(self.rows)
        ordered += 0.0  # -0.0 and 0.0 tie, so either could come first.
        return ordered

    @cached_property
    def is_binary(self) -> bool:
        """Whether every value is 0 or 1."""
        return bool(((self.rows == 0) | (self.rows == 1)).all())

    @cached_property
    def sessions(self) -> "Sessions | None":
        """The values' sessions, or None when no two values share one."""
        if self._ids is None or not self._ids.any():
            return None
        sessions = Sessions(self._ids)
        return sessions if sessions.count < self.n else None


class Sessions:
    """A sample's values grouped by session. A value without a session is a group of its own."""

    def __init__(self, ids: NDArray[np.integer]) -> None:
        self._order = np.argsort(ids)
        grouped = ids[self._order]
        is_first = grouped == _NO_SESSION
        is_first[0] = True
        is_first[1:] |= grouped[1:] != grouped[:-1]
        self._starts = np.flatnonzero(is_first)
        self.count = len(self._starts)
        self.are_few = self.count < _FEWEST_TO_MEASURE
        sizes = np.diff(self._starts, append=len(ids))
        # The design effect if all traces of a session agree.
        self.worst_effect = int(sizes @ sizes) / len(ids)

    def design_effect(self, standardised: Floats) -> Floats:
        """Return the variance of each row's mean, clustered by session, over its plain one."""
        if self.count == 1:
            return np.full(len(standardised), self.worst_effect)
        steps = (standardised * _FIXED_POINT).astype(np.int64).take(self._order, axis=1)
        totals = np.add.reduceat(steps, self._starts, axis=1) / _FIXED_POINT
        clustered = np.sort(totals**2).sum(axis=1) * self.count / (self.count - 1)
        least = self.worst_effect if self.are_few else 1.0
        effect: Floats = np.maximum(clustered / len(self._order), least)
        return effect


def _numbered(sessions: ArrayLike) -> NDArray[np.integer]:
    if isinstance(sessions, np.ndarray) and sessions.dtype.kind in "iu":
        return sessions
    numbers: dict[object, int] = {None: _NO_SESSION, "": _NO_SESSION, 0: _NO_SESSION}
    names = np.asarray(sessions, dtype=object)
    return np.fromiter((numbers.setdefault(name, len(numbers)) for name in names), np.int64)
