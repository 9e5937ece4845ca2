"""The goals of Go."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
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
        if self.field == "latency_ms":
            return f"{value:,.0f} ms" if abs(value) >= 100 else f"{value:.3g} ms"
        return f"${value:.3g}" if self.is_amount else f"{value:.0%}"

    def show_effect(self, effect: float) -> str:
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
