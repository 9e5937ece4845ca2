"""Quality, reliability, latency and cost of the baseline and the finalists, side by side."""

from collections.abc import Mapping
from dataclasses import asdict

from app.domain.changes import Means
from schemas.verdicts import TradeOffSide

# Times this, higher is better.
_SIGNS = {"score": 1, "quality": 1, "reliability": 1, "latency_ms": -1, "cost_usd": -1}


def trade_off(sides: Mapping[str, Means]) -> list[TradeOffSide]:
    """It describes the measured means, and tests nothing."""
    return [
        TradeOffSide(
            name,
            **asdict(own),
            dominated_by=[rival for rival, other in sides.items() if _dominates(other, own)],
        )
        for name, own in sides.items()
    ]


def _dominates(one: Means, other: Means) -> bool:
    """No worse in anything, and better in something. What only one side knows may be either."""
    leads = []
    for field, sign in _SIGNS.items():
        mine, theirs = getattr(one, field), getattr(other, field)
        if (mine is None) != (theirs is None):
            return False
        if mine is not None:
            leads.append(sign * round(mine - theirs, 12))
    return bool(leads) and min(leads) >= 0 < max(leads)
