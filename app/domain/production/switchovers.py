"""The minutes around a deployment's recorded time, in which both revisions may run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.domain.production.reading import TraceBlock
from app.integrations.git import RevisionResolver

# How far off people record a deployment's time.
LEEWAY = timedelta(minutes=30)


@dataclass(frozen=True)
class Switchover:
    """A deployment's revision, its recorded time, and the end of its declared rollout."""

    revision: str
    recorded_at: datetime
    settled_at: datetime


def without_switchovers(
    blocks: list[TraceBlock],
    switchovers: Sequence[Switchover],
    revisions: RevisionResolver,
    ran_before: Collection[str | None] | None = None,
) -> list[TraceBlock]:
    """Leave out a revision that a side has only just before its deployment, or just after its end.

    With `ran_before`, only those revisions can be the old one. Any other is no straggler, but a
    sign that the wrong revision was recorded.
    """
    names = {block.revision for block in blocks}
    strays = set()
    for name in filter(None, names):
        first = min(block.first for block in blocks if block.revision == name)
        last = max(block.last for block in blocks if block.revision == name)
        may_be_old = ran_before is None or any(
            it and revisions.match(it, name) for it in ran_before
        )
        for each in switchovers:
            is_early = each.recorded_at - LEEWAY <= first and last < each.recorded_at
            is_late = each.recorded_at <= first and last < each.settled_at + LEEWAY
            if (is_early or is_late) and revisions.match(name, each.revision):
                if is_early and len(names) > 1:
                    strays.add(name)
            elif is_late and may_be_old:
                strays.add(name)
    return [block for block in blocks if block.revision not in strays]
