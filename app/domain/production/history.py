"""The traces around a reference, from which the rhythm and the drift of a metric are learned."""

from datetime import datetime, timedelta
from math import ceil

from sqlalchemy.orm import Session

from app.domain.production.definitions import MeasurementDefinition
from app.domain.production.periods import Period
from app.domain.production.reading import TraceBlock, WindowSample, read_blocks, sample_of
from app.domain.production.traffic import Traffic
from app.integrations.git import RevisionResolver
from app.stats import History

# With the reference itself.
HISTORY = timedelta(weeks=4)
# Of the windows that have closed since.
LATER = timedelta(weeks=3)
_MOST_READ = 1_000_000


def history_around(
    session: Session,
    traffic: Traffic,
    definition: MeasurementDefinition,
    revisions: RevisionResolver,
    period: Period,
    reference: WindowSample,
    unchanged_since: datetime | None,
    window_start: datetime,
) -> History:
    """Earlier traces of the reference's revision are unchanged, unless older than that time."""
    if not reference.known:
        return History()
    a_day = reference.known / max(period.length / timedelta(days=1), 1)

    def read(during: Period) -> list[TraceBlock]:
        if not during.length:
            return []
        one_in = ceil(a_day * (during.length / timedelta(days=1)) / _MOST_READ)
        return read_blocks(session, traffic, definition, during, period.until, one_in)

    earlier = read(Period(period.until - HISTORY, period.since))
    later = read(Period(max(period.until + definition.settle, window_start - LATER), window_start))
    own = next(iter(reference.revisions))
    names = {block.revision for block in earlier}
    same = {name for name in names if name == own or (name and own and revisions.match(name, own))}

    def is_unchanged(block: TraceBlock) -> bool:
        return block.revision in same and block.first >= (unchanged_since or block.first)

    unchanged = [block for block in earlier if is_unchanged(block)]
    older = [block for block in earlier if not is_unchanged(block)]
    return History(sample_of(unchanged), sample_of(older), sample_of(later))
