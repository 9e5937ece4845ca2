"""The verdict on two sides, with its reasons in plain words and the next thing to do."""

from dataclasses import replace
from itertools import islice

from app.core.text import counted
from app.domain.production import obstacles
from app.domain.production.findings import ComparedSide, ProductionVerdict, WindowVerdict
from app.domain.production.metrics import MeasurementDefinition
from app.domain.production.obstacles import REFERENCE_PERIOD, WINDOW, Obstacle, WindowEvidence
from app.integrations.git import RevisionResolver
from app.stats import (
    USUAL_RHYTHMS,
    BaselineBasis,
    Comparison,
    Doubt,
    Estimate,
    History,
    Side,
    compare,
    describe,
)

_UNKNOWN = Estimate(None, None, None)
_NO_SIDE = ComparedSide(None, None, None, 0, 1.0, False)
_MOST_REVISIONS = 10
_EXPECTED_FROM = {
    BaselineBasis.HOUR_OF_WEEK: "By the same hours of earlier weeks",
    BaselineBasis.OLDER_WEEKS: "By the reference and the rhythm of older weeks",
    BaselineBasis.HOUR_OF_DAY: "By the same hours of earlier days",
}
_DOUBTS = {
    Doubt.RHYTHM: Obstacle(
        "The history is too short to show the {rhythm} rhythm at these hours, and a usual one "
        "could explain this difference.",
        "Wait for a longer window, import a week of earlier traces, or run both revisions at once "
        "as cohorts.",
    ),
    Doubt.OUTAGE: Obstacle(
        "The difference rests on three hours or less, so an outage could explain it.",
        "Read the traces of those hours. If the difference lasts, a later check gives the verdict.",
    ),
    Doubt.HISTORY: Obstacle(
        "It shows against some parts of the history, and not against others.",
        "Wait for a longer window, and record every deployment.",
    ),
}


def decide(
    definition: MeasurementDefinition,
    reference: WindowEvidence | Obstacle,
    current: WindowEvidence,
    revisions: RevisionResolver,
    deployed: str | None,
    number: int,
    history: History | None = None,
    could_be_an_outage: bool = False,
) -> WindowVerdict:
    """Return the verdict on a window. An Obstacle as the reference says why there is none."""
    unlike, lacking = _obstacles(current, definition, revisions, deployed)
    is_sound = not unlike and not lacking
    if isinstance(reference, Obstacle):
        lacking = [reference, *lacking]
        described = describe(current.sample.values, definition.criterion.statistic)
        before, after, compared = _NO_SIDE, _with_evidence(described, current), None
    else:
        its_unlike, its_lacking = _obstacles(reference, definition, revisions, None)
        unlike, lacking = unlike + its_unlike, its_lacking + lacking
        samples = reference.sample.values, current.sample.values
        compared = compare(*samples, definition.criterion, number, history, could_be_an_outage)
        before = _with_evidence(compared.reference, reference)
        after = _with_evidence(compared.current, current)
    if unlike or lacking or compared is None:
        verdict = (
            ProductionVerdict.NOT_COMPARABLE if unlike else ProductionVerdict.INSUFFICIENT_EVIDENCE
        )
        found, difference, needed = unlike + lacking, _UNKNOWN, None
    else:
        verdict = ProductionVerdict(compared.conclusion.value)
        found = [_explained(definition, compared)]
        difference, needed = compared.difference, compared.traces_needed
    reasons = [each.reason for each in found]
    if after.zero_events and after.high is not None:
        reasons.append(
            f"The current window has 0 of {after.n:,}. The true rate may still be as high as "
            f"{definition.spec.shown(after.high)}."
        )
    if left_out := before.rollout_traces + after.rollout_traces:
        reasons.append(
            f"Left out while a release settled: {counted(left_out, 'trace')} of the other "
            "revision, "
            "close to a deployment's recorded time."
        )
    next_step = found[0].next_step
    judgement = WindowVerdict(
        verdict, reasons, next_step, before, after, difference, needed, current_is_sound=is_sound
    )
    if compared is None or unlike:
        return judgement
    return replace(judgement, expected=compared.expected, expected_from=compared.basis)


def _obstacles(
    side: WindowEvidence,
    definition: MeasurementDefinition,
    revisions: RevisionResolver,
    deployed: str | None,
) -> tuple[list[Obstacle], list[Obstacle]]:
    """Return what makes a side not comparable, and what makes its evidence insufficient."""
    return (
        list(obstacles.of_revisions(side, revisions, deployed)),
        [*obstacles.of_coverage(side, definition), *obstacles.of_values(side, definition)],
    )


def _explained(definition: MeasurementDefinition, compared: Comparison) -> Obstacle:
    spec, difference = definition.spec, compared.difference

    def shown(value: float | None, unknown: str = "unknown") -> str:
        return unknown if value is None else spec.shown(value)

    before, after = compared.reference, compared.current
    threshold = shown(definition.threshold)
    facts = (
        f"The {definition.title} went from {shown(before.estimate)} ({counted(before.n, 'trace')}) "
        f"to {shown(after.estimate)} ({counted(after.n, 'trace')})."
    )
    if compared.basis is None:
        return Obstacle(
            f"{facts} The two revisions never ran in the same hour.",
            "Serve both at once, or measure without cohorts and record the deployment.",
        )
    if compared.basis in _EXPECTED_FROM:
        facts += f" {_EXPECTED_FROM[compared.basis]}, {shown(compared.expected)} was expected."
    facts += (
        f" The difference lies between {shown(difference.low, 'any fall')} and "
        f"{shown(difference.high, 'any rise')}"
    )
    if compared.doubt:
        doubt = _DOUBTS[compared.doubt]
        rhythm = "weekly" if compared.basis is BaselineBasis.HOUR_OF_DAY else "daily"
        return replace(doubt, reason=f"{facts}. {doubt.reason.format(rhythm=rhythm)}")
    verdict = ProductionVerdict(compared.conclusion.value)
    if verdict is ProductionVerdict.IMPROVED:
        why = f"{facts}: better by more than the threshold of {threshold}."
        return Obstacle(why, "Keep monitoring, so that a loss of this gain is noticed.")
    if verdict is ProductionVerdict.REGRESSED:
        why = f"{facts}: worse by more than the threshold of {threshold}."
        return Obstacle(why, "Read this window's traces. Then roll back, or start Go or Fix.")
    if verdict is ProductionVerdict.NO_MATERIAL_CHANGE:
        return Obstacle(f"{facts}: within the threshold of {threshold}.", "Nothing needs doing.")
    return _too_uncertain(f"{facts}: too uncertain for a threshold of {threshold}.", compared)


def _too_uncertain(why: str, compared: Comparison) -> Obstacle:
    before, after = compared.reference, compared.current
    if (shared := max(before, after, key=lambda side: side.design_effect)).design_effect >= 2:
        why += (
            f" The {shared.n:,} traces of one side are worth about "
            f"{shared.n / shared.design_effect:,.0f} independent ones, because they share sessions."
        )
    if compared.basis in USUAL_RHYTHMS:
        why += " The history is too short to show the whole rhythm, so only a large change counts."
    if compared.traces_needed is None:
        why += " No number of further traces would settle it against this reference."
        if a_side := compared.traces_needed_a_side:
            why += f" It needs about {counted(a_side, 'trace')} on each side."
        return Obstacle(why, f"Lengthen {REFERENCE_PERIOD} and {WINDOW}, or change the threshold.")
    more = counted(compared.traces_needed, "more trace")
    return Obstacle(
        f"{why} It needs about {more}.",
        f"Wait for about {more}. If a window never holds that many, lengthen {WINDOW}.",
    )


def _with_evidence(side: Side, evidence: WindowEvidence) -> ComparedSide:
    named = (name for name in evidence.sample.revisions if name)
    return ComparedSide(
        **vars(side),
        since=evidence.coverage.since,
        until=evidence.coverage.until,
        traces=evidence.sample.traces,
        unknown_traces=evidence.unknown,
        rollout_traces=evidence.rollout_traces,
        revisions=list(islice(named, _MOST_REVISIONS)),
        digest=evidence.sample.digest,
        coverage=evidence.coverage.shortened(),
    )
