"""Defining, suggesting, accepting and retiring a monitor's measurements."""

from dataclasses import astuple, dataclass, replace
from datetime import timedelta
from itertools import chain, count
from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict
from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain import evaluation
from app.domain.improvements import judge_check
from app.domain.issues import Issue
from app.domain.production.deployments import make_checks_due, revisions_of, whole_revision
from app.domain.production.metrics import (
    Cohorts,
    DraftDefinition,
    MeasurementDefinition,
    Metric,
    Value,
)
from app.domain.production.models import Measurement, Monitor
from app.domain.production.periods import Period
from app.domain.production.series import close_series, lock_series, open_series_of
from app.domain.production.traffic import Traffic, mean, p95, select_values
from app.domain.rubrics import Rubric
from app.domain.traces import Trace
from app.integrations.trace_formats import SpanStatus
from app.stats import WEEK, Statistic

_LOOKS_BACK = timedelta(days=7)
# A week holds every hour of the rhythm, and enough days for their drift to even out.
SUGGESTED_HOURS = WEEK
_SAMPLES, _SAMPLES_FOR_P95 = 30, 200
_SHARE_THRESHOLD, _SCORE_THRESHOLD, _RELATIVE_THRESHOLD = 0.02, 0.05, 0.1
_MOST_SCORE_KEYS = 10
_MOST_READ_FOR_A_LIST = 2000


def define_measurement(
    session: Session, monitor: Monitor, name: str | None, given: DraftDefinition
) -> Measurement:
    """Store a new version of a measurement, with suggested values for what is left out.

    The same definition again returns the version that exists.
    """
    lock_series(session, monitor.id)
    monitor.require_present()
    if given.cohorts:
        revisions = (whole_revision(session, monitor.agent, it) for it in astuple(given.cohorts))
        given = replace(given, cohorts=Cohorts(*revisions))
    _check(session, monitor, given)
    suggestion = suggest(session, monitor, given)
    if not suggestion.has_threshold:
        raise ValidationError({"threshold": [f"None can be suggested. {suggestion.basis}"]})
    definition = suggestion.definition
    name = name or _name_for(session, monitor.id, definition)
    versions = _versions(session, monitor.id, name)
    if versions and versions[-1].definition == definition and not versions[-1].retired_at:
        return versions[-1]
    measurement = Measurement(
        monitor_id=monitor.id, name=name, version=len(versions) + 1, definition=definition
    )
    session.add(measurement)
    session.flush()
    return measurement


def accept_measurement(session: Session, measurement: Measurement, actor: str) -> None:
    """Accept a version, and retire the earlier ones. A check is due at once."""
    lock_series(session, measurement.monitor_id)
    session.refresh(measurement)
    Monitor.get(session, measurement.monitor_id).require_present()
    if measurement.retired_at:
        raise Conflict("That version was retired. Define the measurement again.")
    if measurement.accepted_at:
        return
    for other in _versions(session, measurement.monitor_id, measurement.name):
        if other.version < measurement.version:
            retire_measurement(session, other, "Its definition changed.")
    measurement.accepted_at, measurement.accepted_by = clock.now(), actor
    make_checks_due(session, Monitor.id == measurement.monitor_id)


def retire_measurement(session: Session, measurement: Measurement, why: str) -> None:
    """Stop making a measurement, and close its series for that reason."""
    lock_series(session, measurement.monitor_id)
    measurement.retired_at = measurement.retired_at or clock.now()
    if series := open_series_of(session, measurement):
        close_series(session, series, why)


def active_measurements(session: Session, monitor_id: UUID) -> list[Measurement]:
    """Return a monitor's measurements that are accepted and not retired."""
    query = select(Measurement).filter_by(monitor_id=monitor_id).where(Measurement.is_active())
    return list(session.scalars(query.order_by(Measurement.position)))


def _name_for(session: Session, monitor_id: UUID, definition: MeasurementDefinition) -> str:
    """Return the name of the unnamed measurement of the same thing, or else a free name.

    One that was changed from the mean to p95 keeps its name, and a new mean must not replace it.
    """
    query = select(Measurement).filter_by(monitor_id=monitor_id, retired_at=None)
    newest = {each.name: each for each in session.scalars(query.order_by(Measurement.version))}
    usual = definition.default_name
    for each in newest.values():
        if each.has_default_name and each.definition.default_name == usual:
            return each.name
    names = chain([usual], (f"{usual}:{number}" for number in count(2)))
    return next(name for name in names if name not in newest)


def _versions(session: Session, monitor_id: UUID, name: str) -> list[Measurement]:
    query = select(Measurement).filter_by(monitor_id=monitor_id, name=name)
    return list(session.scalars(query.order_by(Measurement.version)))


def _check(session: Session, monitor: Monitor, given: DraftDefinition) -> None:
    project_id = monitor.agent.project_id
    if given.issue_id:
        issue = session.get(Issue, given.issue_id)
        if not issue or issue.project_id != project_id:
            raise ValidationError({"issue_id": ["The project has no issue with that id."]})
    if given.rubric_id:
        rubric = session.get(Rubric, given.rubric_id)
        if not rubric or rubric.agent_id != monitor.agent_id:
            raise ValidationError({"rubric_id": ["The agent has no rubric with that id."]})
        if problem := _why_it_cannot_score(session, rubric):
            raise ValidationError({"rubric_id": [problem]})
    cohorts = given.cohorts
    if cohorts and revisions_of(session, project_id).match(cohorts.reference, cohorts.current):
        raise ValidationError({"cohorts": ["These name the same revision. Name two."]})


def _why_it_cannot_score(session: Session, rubric: Rubric) -> str | None:
    if rubric.text == evaluation.REFERENCE_RUBRIC:
        return "That rubric needs expected answers, which production has not."
    check = judge_check(session, rubric.agent_id, rubric.text, rubric.judge)
    if check.is_checked:
        return None
    return (
        f"Only a judge that people have checked may score production. {check.summary} "
        f"{NextStep.REVIEW_IMPROVEMENT.link('Review an improvement that it scored')}."
    )


@dataclass(frozen=True)
class Suggestion:
    """A definition that suits the agent's recent traffic, and the facts that it rests on."""

    definition: MeasurementDefinition
    # False where the traffic gives no scale for one.
    has_threshold: bool
    known: int
    basis: str


def suggest(
    session: Session, monitor: Monitor, given: DraftDefinition, sample: Period | None = None
) -> Suggestion:
    """Complete a definition from the past week's traffic, or from the `sample` period.

    What is given stays. `unset_is_ok` is a person's declaration, so it is never filled in.
    """
    stated = {name: value for name, value in vars(given).items() if value is not None}
    draft = MeasurementDefinition(**stated)
    traffic = replace(Traffic.of(monitor.agent, monitor.environment), population=draft.population)

    def columns(value: Value) -> list[Any]:
        level = p95(value) if draft.aggregation == "p95" else mean(value)
        return [func.count(value), level, func.min(value), func.max(value)]

    query = select_values(traffic, draft, sample or _recently(), columns)
    known, level, least, most = session.execute(query).one()
    threshold = _threshold(draft, level, least, most)
    suggested = replace(
        draft,
        direction="higher" if given.metric is Metric.QUALITY else "lower",
        threshold=threshold or 0.0,
        current_hours=SUGGESTED_HOURS,
        reference_hours=SUGGESTED_HOURS,
        min_samples=suggested_samples(draft.criterion.statistic),
    )
    basis = f"The {draft.title} is known for {counted(known, 'trace')} of the "
    basis += f"newest {_MOST_READ_FOR_A_LIST:,}" if sample else "past 7 days"
    basis += "." if level is None else f", and is {draft.spec.shown(level)}."
    has_threshold = given.threshold is not None or threshold is not None
    return Suggestion(replace(suggested, **stated), has_threshold, known, basis)


def suggestions_for(session: Session, monitor: Monitor) -> list[Suggestion]:
    """Return a suggestion for each metric that the traffic carries.

    Of heavy traffic, only the newest traces are read.
    """
    traffic, week = Traffic.of(monitor.agent, monitor.environment), _recently()
    newest = select(Trace.dated_at).where(*traffic.during(week)).order_by(Trace.dated_at.desc())
    cutoff = session.scalar(newest.offset(_MOST_READ_FOR_A_LIST - 1).limit(1))
    sample = Period(cutoff, week.until) if cutoff else None
    during = traffic.during(sample or week)
    keys = select(func.jsonb_object_keys(Trace.scores).label("key")).where(*during).distinct()
    has_unset = session.scalar(select(1).where(*during, Trace.status == SpanStatus.UNSET).limit(1))
    drafts = [
        DraftDefinition(metric=Metric.FAILURE_RATE, unset_is_ok=bool(has_unset)),
        DraftDefinition(metric=Metric.LATENCY),
        DraftDefinition(metric=Metric.LATENCY, aggregation="p95"),
        DraftDefinition(metric=Metric.COST),
        DraftDefinition(metric=Metric.MODEL_COST),
        DraftDefinition(metric=Metric.TOKENS),
        DraftDefinition(metric=Metric.TOOL_ERROR_RATE),
    ]
    for key in session.scalars(keys.order_by("key").limit(_MOST_SCORE_KEYS)):
        drafts.append(DraftDefinition(metric=Metric.QUALITY, score_key=key))
    found = (suggest(session, monitor, draft, sample) for draft in drafts)
    suggested = [each for each in found if each.known and each.has_threshold]
    rubrics = select(Rubric).filter_by(agent_id=monitor.agent_id).order_by(Rubric.version.desc())
    able = (each for each in session.scalars(rubrics) if not _why_it_cannot_score(session, each))
    if rubric := next(able, None):
        draft = DraftDefinition(metric=Metric.QUALITY, rubric_id=rubric.id)
        basis = f"People have checked the judge with version {rubric.version} of the rubric."
        if not monitor.scoring_usd:
            budget = NextStep.CHANGE_MONITOR.link(
                "a daily budget", monitor_id=monitor.id, field="scoring_usd"
            )
            basis += f" It scores traces once you give the monitor {budget}."
        suggested.append(replace(suggest(session, monitor, draft, sample), basis=basis))
    return suggested


def suggested_samples(statistic: Statistic) -> int:
    """Return the fewest known values that each side should have."""
    return _SAMPLES_FOR_P95 if statistic is Statistic.P95 else _SAMPLES


def usual_threshold(statistic: Statistic, level: float) -> float:
    """Return the suggested threshold for a rate, or for an amount such as latency."""
    if statistic is Statistic.RATE:
        return _SHARE_THRESHOLD
    return float(f"{level * _RELATIVE_THRESHOLD:.2g}")


def _recently() -> Period:
    now = clock.now()
    return Period(now - _LOOKS_BACK, now)


def _threshold(
    draft: MeasurementDefinition, level: float | None, least: float | None, most: float | None
) -> float | None:
    if draft.spec.is_share:
        return _SHARE_THRESHOLD
    if draft.rubric_id:
        return _SCORE_THRESHOLD
    if level is None or least is None or most is None:
        return None
    if draft.metric is not Metric.QUALITY:
        return usual_threshold(draft.criterion.statistic, level) or None
    return float(f"{max(most * _SCORE_THRESHOLD - least * _SCORE_THRESHOLD, _SCORE_THRESHOLD):.2g}")
