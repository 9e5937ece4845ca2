"""The goals of Go, and how results are compared by them, in the race and on the holdout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from app.core.text import as_text, digest
from app.core.unknowns import known_mean
from app.domain.changes import Pair, PairedComparison, Scores, gain_of
from app.domain.datasets import Case
from app.domain.execution import Ending, Rollout
from schemas.verdicts import QualityBasis

Rollouts = Sequence[Rollout]

# Of the highest amount on either side. At 1, a crash could tie with an answer.
_WORST_AMOUNT = 2


@dataclass(frozen=True)
class Goal:
    """What Go is asked to improve."""

    name: str
    # The field of a Rollout that it goes by, and what a report calls that.
    field: str
    noun: str
    # What the brain is asked for.
    aim: str
    # Lower is better, there is no upper limit, and an effect is a share of the baseline.
    is_amount: bool = False
    # A busy machine or an outage changes it by itself.
    drifts: bool = False

    def show(self, value: float) -> str:
        """Format a value of this goal, such as "120 ms"."""
        if self.field == "latency_ms":
            return f"{value:,.0f} ms" if abs(value) >= 100 else f"{value:.3g} ms"
        return f"${value:.3g}" if self.is_amount else f"{value:.0%}"

    def show_effect(self, effect: float) -> str:
        """Format an effect, such as "5 points"."""
        return f"{round(effect * 100, 1):g}{'%' if self.is_amount else ' points'}"


QUALITY = Goal("quality", "score", "the score", "Make more of its answers right.")
RELIABILITY = Goal(
    "reliability",
    "reliability",
    "reliability",
    "Make it crash and time out less often, without making its answers worse.",
    drifts=True,
)
LATENCY = Goal(
    "latency",
    "latency_ms",
    "mean latency",
    "Make it answer faster, without making its answers worse. Less reasoning, shorter answers and "
    "fewer model or tool calls save time.",
    is_amount=True,
    drifts=True,
)
COST = Goal(
    "cost",
    "cost_usd",
    "mean cost",
    "Make each answer cheaper, without making it worse. Shorter prompts, shorter answers and "
    "fewer model calls save money.",
    is_amount=True,
)
CUSTOM = Goal(
    "custom", "score", "the custom score", "Raise its owner's score, and keep its answers right."
)
GOALS = {goal.name: goal for goal in (QUALITY, RELIABILITY, LATENCY, COST, CUSTOM)}


@dataclass(frozen=True)
class Objective:
    """A goal, with the least gain that counts and the guardrail on quality."""

    goal: Goal = QUALITY
    min_effect: float = 0.05
    margin: float = 0.10
    basis: QualityBasis = QualityBasis.SCORES
    # Scores an output against the expected answer, where the evaluator's scorer is the goal's.
    quality_scorer: Callable[[Case, Rollout], float | None] | None = None
    # Scores are by a judge or against a model's labels, so a person may review the holdout's pairs.
    rests_on_a_model: bool = False

    @property
    def guards_quality(self) -> bool:
        """Whether quality is a guardrail, as it is under every other goal."""
        return self.goal is not QUALITY

    def read(self, case: Case, rollout: Rollout) -> Rollout:
        """Return the rollout with the quality or output hash that the guardrail needs."""
        quality = rollout.score if self.basis is QualityBasis.SCORES else None
        answered, output_hash = [run for run in rollout.runs if run.ending is Ending.ANSWERED], None
        if self.quality_scorer and answered:
            known = known_mean(self.quality_scorer(case, run) for run in answered)
            # A repeat that crashed scores 0.
            quality = None if known is None else known * (rollout.reliability or 0)
        if self.basis is QualityBasis.SAME_ANSWERS and rollout.reliability == 1:
            output_hash = digest(sorted(as_text(run.output).strip() for run in answered))[:16]
        return replace(rollout, quality=quality, output_hash=output_hash)

    def value(self, rollout: Rollout) -> float | None:
        """Return the rollout's value for the goal. A crash has no latency and no cost."""
        value: float | None = getattr(rollout, self.goal.field)
        return None if self.goal.is_amount and rollout.has_failed else value

    def is_scored(self, rollout: Rollout) -> bool:
        """Return whether the rollout has a value, or lacks one because it crashed."""
        return self.value(rollout) is not None or (self.goal.is_amount and rollout.has_failed)

    def is_best(self, rollout: Rollout) -> bool:
        """Return whether the rollout leaves no room for a gain. An amount always leaves some."""
        return not self.goal.is_amount and self.value(rollout) == 1

    def pairs(self, baseline: Rollouts, candidate: Rollouts) -> list[Pair | None]:
        """Return both values for each case, or None where the baseline has none.

        Where only the candidate has none, it gets the worst value. Otherwise it could gain by
        crashing or timing out on the cases that it would lose.
        """
        values = [
            (self.value(before), self.value(after))
            for before, after in zip(baseline, candidate, strict=False)
        ]
        worst = 0.0
        if self.goal.is_amount:
            worst = _WORST_AMOUNT * max((each or 0 for pair in values for each in pair), default=0)
        return [
            None if before is None else (before, worst if after is None else after)
            for before, after in values
        ]

    def compare(
        self, units: Sequence[str], baseline: Rollouts, candidate: Rollouts
    ) -> PairedComparison:
        """Return the paired comparison of two revisions on the goal."""
        scored = sum(
            self.is_scored(before) and self.is_scored(after)
            for before, after in zip(baseline, candidate, strict=True)
        )
        return PairedComparison(units, self.pairs(baseline, candidate), scored, self.goal.is_amount)

    def gain(self, pair: Pair) -> float:
        """Return by how much the candidate did better on one case."""
        return gain_of(pair, self.goal.is_amount)

    def gains(self, rival: Rollouts, candidate: Rollouts) -> list[float]:
        """Return the gain on each case of a race, without the cases lost to an outage."""
        return [
            self.gain(pair)
            for pair, rollout in zip(self.pairs(rival, candidate), candidate, strict=False)
            if pair and self.is_scored(rollout)
        ]

    def effect(self, baseline: Rollouts, candidate: Rollouts) -> float:
        """Return the mean gain on the scale of `min_effect`, or 0 with no pairs."""
        gains = self.gains(baseline, candidate)
        scale = self.typical(baseline) if self.goal.is_amount else 1.0
        return fmean(gains) / scale if gains and scale else 0.0

    def typical(self, rollouts: Rollouts) -> float | None:
        """Return the mean of the known values."""
        return known_mean(map(self.value, rollouts))

    def qualities(self, baseline: Rollouts, candidate: Rollouts) -> tuple[Scores, Scores]:
        """Return each side's scores for the guardrail."""
        baseline = baseline[: len(candidate)]
        if self.basis is QualityBasis.SCORES:
            return [each.quality for each in baseline], [each.quality for each in candidate]
        before = [each.reliability for each in baseline]
        if self.basis is QualityBasis.CRASHES:
            return before, [each.reliability for each in candidate]
        return before, [
            None
            if new.reliability is None
            else float(bool(new.output_hash) and new.output_hash == old.output_hash)
            for old, new in zip(baseline, candidate, strict=False)
        ]

    def quality_changes(self, baseline: Rollouts, candidate: Rollouts) -> list[float]:
        """Return the change in quality on each case where both sides are known."""
        return [
            after - before
            for before, after in zip(*self.qualities(baseline, candidate), strict=False)
            if before is not None and after is not None
        ]
