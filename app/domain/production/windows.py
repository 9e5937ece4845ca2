"""Which periods a series compares, and which verdict is a material change. It is all pure."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.domain.production.periods import Period
from app.stats import OUTAGE_HOURS

# A ProductionVerdict is text, so any enum with these values will do.
_CHANGES = ("improved", "regressed")


@dataclass(frozen=True)
class Window:
    """The period that a series is judging, and the reference that it is compared with."""

    # The k of the verdict's interval. It is 1 until there is a reference.
    number: int
    current: Period
    reference: Period | None
    # Cohorts are compared over the current window, so their reference never moves.
    has_cohorts: bool = False
    # The material change of this window, and that of the one before.
    change: str | None = None
    previous_change: str | None = None
    # Its verdict repeats the previous window's material change, so it raised no alert.
    repeats: bool = False

    @property
    def becomes_reference(self) -> bool:
        """Whether the next window is compared with this one, because the level has moved."""
        return not self.has_cohorts and (self.change is not None or self.repeats)

    def could_be_an_outage(self, until: datetime, deployed_at: datetime | None) -> bool:
        """Return whether the window, up to then, is no longer than an outage may be.

        A difference that begins with the deployment is not taken for an outage. Neither is a whole
        window, so that a definition with very short windows still gets verdicts.
        """
        if (deployed_at and self.number == 1) or until >= self.current.until:
            return False
        return until - self.current.since <= timedelta(hours=OUTAGE_HOURS)

    def with_verdict(self, verdict: str) -> tuple["Window", bool]:
        """Return the window after a verdict, and whether that is a material change."""
        if verdict not in _CHANGES or self.change:
            return self, False
        if verdict == self.previous_change:
            return replace(self, repeats=True), False
        return replace(self, change=str(verdict)), True

    def following(self) -> "Window":
        """Return the next window, once this one has closed."""
        current = Period(self.current.until, self.current.until + self.current.length)
        if self.has_cohorts:
            # The same two revisions would otherwise raise an alert in every other window.
            reported = self.change or self.previous_change
            return Window(self.number + 1, current, current, True, previous_change=reported)
        reference = self.current if self.becomes_reference else self.reference
        number = self.number + 1 if reference else 1
        return Window(number, current, reference, previous_change=self.change)

    def as_baseline(self) -> "Window":
        """Return the next window with this one as its reference, where no deployment gives one."""
        return replace(self.following(), reference=self.current)

    def skipping_to(self, moment: datetime) -> "Window":
        """Return the window that holds the moment, if those before it close as they are."""
        if moment < self.current.until:
            return self
        window = self.following()
        if not (count := (moment - window.current.since) // window.current.length):
            return window
        shift = window.current.length * (count - 1)
        current = Period(window.current.since + shift, window.current.until + shift)
        return replace(window, number=window.number + count - 1, current=current).following()


def after_deployment(
    deployed_at: datetime,
    previous_at: datetime | None,
    reference: timedelta,
    current: timedelta,
    settle: timedelta = timedelta(),
) -> Window:
    """Return the first window after a deployment.

    The reference leaves out the time before the previous deployment, and its rollout.
    """
    before = Period(deployed_at - reference, deployed_at)
    if previous_at:
        before = Period(min(max(before.since, previous_at + settle), deployed_at), deployed_at)
    return Window(1, Period(deployed_at + settle, deployed_at + settle + current), before)


def without_reference(start: datetime, current: timedelta) -> Window:
    """Return a first window that has nothing to be compared with."""
    return Window(1, Period(start, start + current), None)


def of_cohorts(start: datetime, current: timedelta) -> Window:
    """Return a first window in which two cohorts are compared with each other."""
    period = Period(start, start + current)
    return Window(1, period, period, has_cohorts=True)
