"""What forbids a verdict, whatever the numbers say. Each comes with the next thing to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from app.core.next_steps import NextStep
from app.core.text import counted, shorten
from app.domain.production.findings import Cause, Coverage
from app.domain.production.metrics import MeasurementDefinition
from app.domain.production.samples import WindowSample
from app.integrations.git import RevisionResolver, is_dirty

_MOST_NAMED = 3
_WAIT = "Wait for the next window."
_PULL_LIMIT = NextStep.CHANGE_MONITOR.link("the monitor's pull limit", field="max_traces")
_JUDGES_BUDGET = NextStep.CHANGE_MONITOR.link("its daily budget", field="scoring_usd")
_MOST_SCORED = NextStep.CHANGE_MONITOR.link(
    "the most traces that it scores", field="scoring_traces"
)
WINDOW = NextStep.CHANGE_MEASUREMENT.link("the window", field="current_hours")
REFERENCE_PERIOD = NextStep.CHANGE_MEASUREMENT.link("the reference period", field="reference_hours")
_SETTLING_TIME = NextStep.CHANGE_MEASUREMENT.link("a settling time", field="settle_minutes")
_COHORTS = NextStep.CHANGE_MEASUREMENT.link("its two revisions", field="cohorts")
_UNSET_IS_OK = NextStep.CHANGE_MEASUREMENT.link(
    "count a run without a status as a success", field="unset_is_ok"
)
_LIMIT = f"Later checks go on pulling. To be quicker, raise {_PULL_LIMIT}."
_UNJUDGED = f"{NextStep.LIST_JUDGED_TRACES.link('See why')} the judge gave these traces no score."
_MORE_SCORES = (
    "Later checks have more traces scored, if the monitor has a budget for that and people have "
    f"checked the judge. To be quicker, raise {_JUDGES_BUDGET} and {_MOST_SCORED}. If no scores "
    f"come, {NextStep.LIST_TASKS.link('look for a failed task')}."
)
_CAUSES = {
    Cause.PARTIAL: ("its pull is partial", _LIMIT),
    Cause.NOT_COLLECTED: (
        "it was not collected",
        f"{_LIMIT} For a time beyond the days to catch up, "
        f"{NextStep.PULL_TRACES.link('pull that period yourself')}.",
    ),
    Cause.BUDGET: (
        "traces were refused at the storage budget",
        f"{NextStep.RAISE_STORAGE_BUDGET.link('Raise the budget')}. {_WAIT}",
    ),
    Cause.TOO_LARGE: ("traces were refused as too large", f"Export smaller batches. {_WAIT}"),
    Cause.DISK: ("the database refused traces", f"Make room on its disk. {_WAIT}"),
    Cause.DELETED: ("traces were deleted", _WAIT),
    Cause.DOWNTIME: (
        "Ratchet was not running",
        "Keep Ratchet running, or monitor through a provider connection, which catches up.",
    ),
}


@dataclass(frozen=True)
class Obstacle:
    """A reason for a verdict, or for the lack of one, with the next thing to do."""

    reason: str
    next_step: str


BEING_REREAD = Obstacle(
    "Ratchet was upgraded, and is still reading the traces of the reference again.",
    "Wait for the next check.",
)


@dataclass(frozen=True)
class WindowEvidence:
    """The traces of one side of a comparison, and how complete they are."""

    is_current: bool
    sample: WindowSample
    coverage: Coverage
    # Where the agent's traces are, if this side has none.
    elsewhere: str | None = None
    # Traces of the other revision around a deployment's recorded time, which are left out.
    rollout_traces: int = 0

    @property
    def name(self) -> str:
        """The side's name in sentences."""
        return "current window" if self.is_current else "reference"

    @property
    def unknown(self) -> int:
        """The number of its traces whose value is unknown."""
        return self.sample.traces - self.sample.known + self.coverage.missed_traces


def of_revisions(
    side: WindowEvidence, revisions: RevisionResolver, deployed: str | None
) -> Iterator[Obstacle]:
    """Yield an obstacle for missing, dirty or mixed revisions, or for one that was not deployed."""
    counts = side.sample.revisions
    names = [name for name in counts if name is not None]
    if missing := counts.get(None):
        yield Obstacle(
            f"The revision is missing in {counted(missing, 'trace')} of the {side.name}.",
            "Send the revision with each trace, as vcs.ref.head.revision, or name its attribute "
            "in the agent's selector.",
        )
    if dirty := [name for name in names if is_dirty(name)]:
        yield Obstacle(
            f"The {side.name} ran uncommitted changes ({_listed(dirty)}), which match no revision.",
            "Deploy a commit.",
        )
    elif not all(revisions.match(name, names[0]) for name in names):
        yield Obstacle(
            f"The {side.name} has mixed revisions: {_listed(names)}.",
            "Record each deployment, within 30 minutes of its real time. If a release takes "
            f"longer, set {_SETTLING_TIME}. For a canary, name {_COHORTS}.",
        )
    elif names and deployed and not revisions.match(names[0], deployed):
        yield Obstacle(
            f"The {side.name} ran {_listed(names)}, not the deployed revision {deployed}.",
            "Record the deployment of the revision that runs. Use full hashes: a short one counts "
            "only if the project's git resolves it.",
        )


def of_coverage(side: WindowEvidence, definition: MeasurementDefinition) -> Iterator[Obstacle]:
    """Yield an obstacle for each cause of gaps.

    Within `min_coverage`, downtime is tolerated, and so are refused or deleted traces in the
    reference. Otherwise a restart would void a window, and one refused request a whole series.
    """
    share = side.coverage.share
    if share is None:
        return
    tolerable = {Cause.DOWNTIME}
    if not side.is_current:
        tolerable |= {Cause.BUDGET, Cause.TOO_LARGE, Cause.DISK, Cause.DELETED}
    causes = {gap.cause for gap in side.coverage.gaps}
    if share >= definition.min_coverage:
        causes -= tolerable
    for cause, (what, next_step) in _CAUSES.items():
        if cause in causes:
            first, *more = (gap.period for gap in side.coverage.gaps if gap.cause is cause)
            when = f"{first}" + (f", and in {counted(len(more), 'more period')}" if more else "")
            yield Obstacle(
                f"The coverage of the {side.name} is incomplete: {what} from {when}.", next_step
            )


def of_values(side: WindowEvidence, definition: MeasurementDefinition) -> Iterator[Obstacle]:
    """Yield an obstacle for too many unknown values, and one for too few samples."""
    known, spec = side.sample.known, definition.spec
    if side.unknown and known / (known + side.unknown) < definition.min_coverage:
        reason = (
            f"The {spec.title} is unknown for {side.unknown:,} of "
            f"{counted(known + side.unknown, 'trace')} in the {side.name}, and the measurement "
            f"asks that {definition.min_coverage:.0%} are known."
        )
        if side.sample.unset:
            offer = (
                "OpenTelemetry leaves the status of a successful span unset. If yours does, "
                f"{_UNSET_IS_OK}."
            )
            yield Obstacle(f"{reason} The status of {side.sample.unset:,} is unset. {offer}", offer)
        elif side.coverage.missed_traces:
            missed = f"The provider could not deliver {side.coverage.missed_traces:,} of them."
            yield Obstacle(f"{reason} {missed}", "Read the notes of the connection's pulls.")
        else:
            yield Obstacle(reason, _UNJUDGED if definition.rubric_id else spec.advice)
    if known >= definition.min_samples:
        return
    few = f"has too few samples: {known:,}, and it needs {definition.min_samples:,}."
    if side.elsewhere:
        yield Obstacle(
            f"The {side.name} {few} The agent's traces of that time are in {side.elsewhere}.",
            "Check the monitor's environment, and the one that traces report.",
        )
    elif definition.rubric_id:
        yield Obstacle(f"The judge's sample of the {side.name} {few}", _MORE_SCORES)
    elif side.is_current:
        more = counted(definition.min_samples - known, "more trace")
        yield Obstacle(f"The current window {few}", f"Wait for {more}, or lengthen {WINDOW}.")
    else:
        lead = "The" if side.sample.traces else "There is no baseline. The"
        yield Obstacle(
            f"{lead} reference ({side.coverage.period}) {few}",
            f"Import the traces of that time, or lengthen {REFERENCE_PERIOD}. Else the next "
            "deployment gets a baseline.",
        )


def _listed(names: list[str]) -> str:
    shown = ", ".join(shorten(name, 70) for name in islice(names, _MOST_NAMED))
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else shown
