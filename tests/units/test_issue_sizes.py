import random

from app.domain.issues.grouping import GroupedTrace, in_sample_order
from app.domain.issues.sizing import IssueEvidence


def test_an_estimates_interval_covers_the_true_count():
    draws, covered = random.Random(0), 0
    for _ in range(400):
        sampled = {str(n): n < 60 for n in draws.sample(range(400), 100)}
        size = IssueEvidence(sampled=sampled).size(400)
        covered += size.basis == "estimated" and size.low <= 60 <= size.high
    assert 0.92 <= covered / 400 < 1


def test_a_pattern_counts_only_if_the_reviews_bear_it_out():
    sampled = {str(n): n % 10 == 0 for n in range(100)}

    def size(step):
        matching = {str(n) for n in range(0, 1000, step)}
        evidence = IssueEvidence(matching=matching, sampled=sampled)
        return evidence.size(1000).basis, len(evidence.showing)

    assert size(10) == ("pattern", 100)
    assert size(5) == ("estimated", 10)
    assert size(20) == ("estimated", 55)


def test_the_first_samples_show_each_failure_and_a_rare_kind_of_request():
    groups = [("orders", "")] * 4000 + [("refunds", "")] * 100 + [("orders", "tool_error")]
    traces = [GroupedTrace(str(n), *group, 100) for n, group in enumerate(groups)]
    assert {trace.group for trace in in_sample_order(traces)[:12]} == {it.group for it in traces}
