"""Works out how many traces show an issue that the brain found, and which they are.

The brain reviews a random sample, which gives an estimate. Where it also described the issue by a
pattern, and its reviews bear that out, the pattern counts all traces instead.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from math import ceil, floor

from app.core import clock
from app.domain.issues.grouping import GroupedTrace, shuffled
from app.domain.issues.models import IssueSize, SizeBasis
from app.stats import wilson

_FEWEST_CHECKED = 5
_LEAST_AGREEMENT = 0.85


@dataclass
class IssueEvidence:
    """What is known of one issue among an agent's traces. All are sets of trace ids."""

    # Those in which it was found before.
    cited: set[str] = field(default_factory=set)
    # Those that fit its pattern.
    matching: set[str] = field(default_factory=set)
    # The brain's reviews of the random sample, and of traces that were chosen as likely.
    sampled: dict[str, bool] = field(default_factory=dict)
    chosen: dict[str, bool] = field(default_factory=dict)

    @property
    def reviews(self) -> dict[str, bool]:
        """Whether each reviewed trace shows the issue."""
        return self.chosen | self.sampled

    @property
    def pattern_is_right(self) -> bool | None:
        """Whether the brain found the issue in nearly all matching traces that it reviewed.

        None while it has reviewed too few of them.
        """
        checked = [shows for trace_id, shows in self.reviews.items() if trace_id in self.matching]
        if len(checked) < _FEWEST_CHECKED:
            return None
        return sum(checked) >= _LEAST_AGREEMENT * len(checked)

    @property
    def showing(self) -> set[str]:
        """The traces that are known to show the issue."""
        reviews = self.reviews
        unreviewed = self.matching - reviews.keys() if self.pattern_is_right else set()
        return self.cited | unreviewed | {trace_id for trace_id, shows in reviews.items() if shows}

    def size(self, traces: int) -> IssueSize | None:
        """Return its size among so many traces, or None without a review of the random sample."""
        if not (n := len(self.sampled)):
            return None
        known, now = len(self.showing), clock.now()
        hits = [trace_id for trace_id, shows in self.sampled.items() if shows]
        is_complete = len(self.matching.intersection(hits)) >= _LEAST_AGREEMENT * len(hits)
        if self.pattern_is_right and is_complete:
            return IssueSize(SizeBasis.PATTERN, traces, known, now, reviewed=len(self.reviews))
        if n >= traces:
            return IssueSize(SizeBasis.REVIEWED, traces, known, now, reviewed=n)
        # The sample is drawn without replacement, so it says more than its size alone would.
        share = wilson(len(hits) / n, n * (traces - 1) / (traces - n))
        count, low, high = (
            max(known, each)
            for each in (
                round(len(hits) / n * traces),
                floor(share.low * traces),
                min(ceil(share.high * traces), traces),
            )
        )
        return IssueSize(SizeBasis.ESTIMATED, traces, count, now, low, high, n)


def likely_traces(
    traces: Sequence[GroupedTrace], issues: Sequence[IssueEvidence]
) -> list[GroupedTrace]:
    """Return unreviewed traces in which the issues probably show, each issue's in turn.

    Those that fit an untested pattern come first, in a random order, since they test it. Then
    come those of the groups in which the issue was found most often.
    """
    order, lists = shuffled(traces), []
    for issue in issues:
        showing, is_right = issue.showing, issue.pattern_is_right
        seen = showing | issue.reviews.keys()
        found = Counter(trace.group for trace in order if trace.trace_id in showing)
        read = Counter(trace.group for trace in order if trace.trace_id in seen)
        shares = {
            trace: found[trace.group] / (read[trace.group] + 1)
            for trace in order
            if trace.trace_id not in seen
        }
        untested = [it for it in shares if is_right is None and it.trace_id in issue.matching]
        alike = sorted(filter(shares.get, shares), key=shares.__getitem__, reverse=True)
        lists.append([] if is_right else untested + alike)
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*lists)))))
