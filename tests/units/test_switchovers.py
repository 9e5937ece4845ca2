"""Which traces around a deployment's recorded time are its rollout."""

from datetime import UTC, datetime, timedelta

import pytest

from app.domain.production.samples import Switchover, TraceBlock, without_switchovers
from app.integrations.git import RevisionResolver


def at(minutes):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)


def block(revision, minutes):
    return TraceBlock(revision, minutes // 60, at(minutes), at(minutes), 1, 0, b"", 0, at(minutes))


@pytest.mark.parametrize(
    ("old_at", "left"),
    [([5], {"new"}), ([295], {"new"}), ([5, 295], {"new"}), ([5, 150, 295], {"new", "old"})],
)
def test_a_release_that_was_rolled_back_may_have_the_old_revision_at_both_ends(old_at, left):
    switchovers = [Switchover("new", at(0), at(0)), Switchover("old", at(300), at(300))]
    blocks = [block("new", minutes) for minutes in range(10, 300, 60)]
    blocks += [block("old", minutes) for minutes in old_at]
    kept = without_switchovers(blocks, switchovers, RevisionResolver([]))
    assert {each.revision for each in kept} == left
