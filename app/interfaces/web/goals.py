"""Which of a result's measures a goal is shown by."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    field: str
    name: str
    # A time or a price, of which less is better. The others are shares.
    is_amount: bool = False


_SCORE = Measure("score", "Score")
_MEASURES = {
    "reliability": Measure("reliability", "Answered"),
    "latency": Measure("latency_ms", "Latency", is_amount=True),
    "cost": Measure("cost_usd", "Cost a case", is_amount=True),
}


def measure_of(goal: str | None) -> Measure:
    return _MEASURES.get(goal or "", _SCORE)
