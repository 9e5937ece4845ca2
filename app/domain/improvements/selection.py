"""A person's choice of a verified change. It delivers and deploys nothing."""

from app.core import clock
from app.core.errors import Conflict
from app.domain.improvements.models import Improvement


def select_improvement(improvement: Improvement, actor: str) -> None:
    """Selecting it again keeps the first person and time."""
    if not improvement.verified:
        raise Conflict(f"Only a verified improvement can be selected. {improvement.reason}")
    if improvement.selected_at is None:
        improvement.selected_at, improvement.selected_by = clock.now(), actor
