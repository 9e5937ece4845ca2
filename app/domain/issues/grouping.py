"""Groups an assessment's traces by kind of request and of failure, and orders them for sampling."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from app.core.text import digest


@dataclass(frozen=True)
class GroupedTrace:
    """A trace with its group, and about how many characters it takes in a prompt."""

    trace_id: str
    request_kind: str
    # The kind and signature of the rarest issue that the rules found in it, or "" for none.
    failure: str
    characters: int

    @property
    def group(self) -> tuple[str, str]:
        """What it shares with the traces that it stands for."""
        return self.failure, self.request_kind


def shuffled(traces: Iterable[GroupedTrace]) -> list[GroupedTrace]:
    """Return traces in an order that is as good as random, and the same each time."""
    return sorted(traces, key=lambda trace: digest(trace.trace_id))


def in_sample_order(traces: Sequence[GroupedTrace]) -> list[GroupedTrace]:
    """Return traces so that the first few show as much as they can.

    The groups with a failure take turns with those in which no rule found anything. A group's part
    grows with the square root of its size. Every fifth trace shows one more of the failures.
    """
    groups: dict[tuple[str, str], list[GroupedTrace]] = defaultdict(list)
    failures: dict[str, list[GroupedTrace]] = defaultdict(list)
    for trace in shuffled(traces):
        groups[trace.group].append(trace)
        failures[trace.failure].append(trace)
    turns = {
        trace: (place + 0.5) / math.sqrt(len(own))
        for own in groups.values()
        for place, trace in enumerate(own)
    }
    spread = sorted(turns, key=turns.__getitem__)
    examples = [
        own[0] for own in sorted(failures.values(), key=len, reverse=True) if own[0].failure
    ]
    sound, failed = ([it for it in spread if bool(it.failure) is has] for has in (False, True))
    lists = examples, sound[::2], failed[::2], sound[1::2], failed[1::2]
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*lists)))))


def in_batches(
    traces: Iterable[GroupedTrace], room: int, most_traces: int, most_batches: int
) -> list[list[GroupedTrace]]:
    """Return the first traces in batches that each fit a prompt. A long one gets a third of it."""
    batches: list[list[GroupedTrace]] = []
    left = 0
    for trace in traces:
        needed = min(trace.characters, room // 3)
        if needed > left or len(batches[-1]) == most_traces:
            if len(batches) == most_batches:
                break
            batches.append([])
            left = room
        batches[-1].append(trace)
        left -= needed
    return batches
