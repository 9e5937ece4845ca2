"""Each limit holds in a web process that the kernel keeps to a fixed amount of memory."""

import sys

import pytest

from tests.support.oversized import HUGE_VALUE, LONG_TRACE, MIB, REFUSALS, Target, capped
from tests.support.trace_files import TRACE_ID

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")


@pytest.fixture(scope="module")
def target(ratchet):
    return Target(ratchet)


def send_under_cap(target, oversized):
    web, send = target.install.process("web"), oversized.prepare(target)
    with capped(web):
        response = send()
        assert target.install.api.get(target.paths["datasets"]).is_success
    assert target.install.process("web") == web
    return response


@pytest.mark.parametrize("oversized", REFUSALS, ids=lambda each: each.name)
def test_a_request_past_a_limit_is_refused_with_its_cause(target, oversized):
    oversized.check(send_under_cap(target, oversized))


def test_a_trace_keeps_its_first_100_000_spans(target):
    LONG_TRACE.check(send_under_cap(target, LONG_TRACE))
    counts = [each["span_count"] for each in target.install.get(target.paths["traces"])["items"]]
    assert 100_000 in counts


def test_a_huge_value_is_cut_and_flagged(target):
    HUGE_VALUE.check(send_under_cap(target, HUGE_VALUE))
    [span] = target.install.get(f"{target.paths['traces']}/{TRACE_ID}")["spans"]
    assert (span["truncated"], len(span["input"])) == (True, MIB)
