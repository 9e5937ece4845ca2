"""Tries a measurement on the agent's past traffic, and says how small a change it could find."""

from dataclasses import dataclass, replace
from math import ceil

from sqlalchemy.orm import Session

from app.core import clock
from app.core.text import counted
from app.domain.production.deployments import revisions_of, timeline
from app.domain.production.metrics import MeasurementDefinition
from app.domain.production.models import Deployment, Measurement, Monitor
from app.domain.production.periods import Period
from app.domain.production.samples import history_around, read_blocks, window_sample_of
from app.domain.production.series import first_window
from app.domain.production.traffic import Traffic
from app.stats import DAY, WEEK, TrialResult, run_trial


@dataclass(frozen=True)
class MeasurementTrial:
    """What a measurement's trial on past traffic showed, in figures and in words."""

    result: TrialResult
    summary: str


def trial_of(session: Session, measurement: Measurement) -> MeasurementTrial:
    """Try a measurement on the traces as they are now. It stores nothing."""
    monitor, definition = Monitor.get(session, measurement.monitor_id), measurement.definition
    if definition.cohorts:
        summary = "Cohorts are compared with each other, so they need no past traffic."
        return MeasurementTrial(TrialResult(0, 0, []), summary)
    revisions = revisions_of(session, monitor.agent.project_id)
    deployments = timeline(session, monitor, revisions)
    traffic = Traffic.of(monitor.agent, monitor.environment)
    traffic = replace(traffic, population=definition.population)
    results = []
    for period in _references(definition, deployments):
        reference = window_sample_of(
            read_blocks(session, traffic, definition, period, period.until)
        )
        since = max((it.moment for it in deployments if it.moment <= period.since), default=None)
        history = history_around(
            session, traffic, definition, revisions, period, reference, since, period.until
        )
        hours, fewest = ceil(definition.current_hours), definition.min_samples
        results.append(run_trial(reference.values, history, definition.criterion, hours, fewest))
    result = max(results, key=lambda each: each.hours)
    return MeasurementTrial(result, " ".join(_sentences(definition, result)))


def _references(definition: MeasurementDefinition, deployments: list[Deployment]) -> list[Period]:
    """Return the reference of a deployment made now, and that of a first window still open."""
    now = clock.now()
    coming = Period(now - definition.reference, now)
    if not deployments:
        return [coming]
    window = first_window(definition, deployments, deployments[-1])
    coming = coming.within(Period(window.current.since, now))
    is_open = window.current.until > now
    return [window.reference, coming] if window.reference and is_open else [coming]


def _sentences(definition: MeasurementDefinition, result: TrialResult) -> list[str]:
    past = f"{counted(result.traces, 'trace')} over {_duration(result.hours)}"
    if not result.sensitivities:
        known = f"is known for {past}" if result.traces else "is known for no trace"
        return [
            f"The {definition.title} {known} of the reference. A trial needs a day of traffic "
            "without a deployment, and a week to know the weekly rhythm."
        ]
    findable = [
        f"{_size(definition, each.change)} within {_duration(each.hours)}"
        for each in result.sensitivities
        if each.change is not None
    ]
    way = "fall" if definition.criterion.higher_is_better else "rise"
    sentences = [f"It was tried on {past}."]
    if findable:
        sentences.append(
            f"After a deployment it could find a {way} of about {', or '.join(findable)}."
        )
    else:
        sentences.append("That traffic is too thin for any verdict. Use a longer window.")
    if result.hours <= WEEK - DAY:
        sentences.append("A week of traffic without a deployment would show smaller changes.")
    replayed = f"Replayed hour by hour, the last {_duration(result.replayed_hours)}"
    if result.false_verdict:
        sentences.append(
            f"{replayed} read as {result.false_verdict} without any deployment. If nothing "
            "changed then, raise the threshold."
        )
    elif findable:
        sentences.append(f"{replayed} raised no alert.")
    return sentences


def _size(definition: MeasurementDefinition, change: float) -> str:
    rounded = float(f"{change:.2g}")
    return (
        f"{rounded * 100:g} points" if definition.spec.is_share else definition.spec.shown(rounded)
    )


def _duration(hours: int) -> str:
    return counted(hours, "hour") if hours < 2 * DAY else counted(round(hours / DAY), "day")
