"""Each metric, and the verdicts in their order."""

import json

import pytest
from marshmallow import ValidationError

from app.core.database import transaction
from app.domain.agents.models import Agent
from app.domain.issues.models import Issue, Reviewer, ReviewRule, Severity, SpanPattern
from app.domain.issues.reviews import Opinion, store_opinions
from app.domain.production.deployments import record_deployment
from app.domain.production.models import DeploymentKind
from app.domain.traces.gaps import record_gap
from app.domain.traces.models import GapReason, Rereading, Uptime
from app.integrations.trace_formats.span import SpanKind, SpanStatus
from tests.support.production import NEW, OLD, THIRD, call, live_fixture  # noqa: F401
from tests.support.traces import span, store, stored_trace

FAILURES = {"metric": "failure_rate", "threshold": 0.02}


def deployed(live, revision=NEW, **definition):
    live.move_to(2)
    live.deploy(0, revision)
    live.watch()
    return live.measure(**definition)


def says(comparison, verdict, words):
    assert comparison["verdict"] == verdict, comparison["reasons"]
    assert words in " ".join(comparison["reasons"])
    assert comparison["next_step"]
    assert "does not establish causation" in comparison["caveat"]
    json.dumps(comparison, allow_nan=False)


@pytest.mark.parametrize(
    ("after", "definition", "verdict", "words"),
    [
        (100, {}, "improved", "from 202 ms (30 traces) to 102 ms"),
        (400, {}, "regressed", "worse by more than the threshold of 20 ms"),
        (100, {"direction": "higher"}, "regressed", "worse"),
        (205, {}, "no_material_change", "within the threshold"),
        (280, {}, "insufficient_evidence", "too short to show the weekly rhythm"),
        (179, {}, "insufficient_evidence", "too uncertain"),
        (100, {"aggregation": "p95"}, "insufficient_evidence", "too uncertain"),
        (100, {"min_samples": 31}, "insufficient_evidence", "too few samples: 30"),
    ],
)
def test_the_whole_interval_decides(live, after, definition, verdict, words):
    live.released(after=after, **definition)
    comparison = live.compared()

    says(comparison, verdict, words)
    for side in (comparison["reference"], comparison["current"]):
        assert side["low"] <= side["estimate"] <= side["high"]


def test_no_failure_rate_is_judged_while_an_upgrade_reads_the_reference_again(live):
    live.traffic(-24, 0, OLD, count=60)
    live.traffic(0, 2, count=60, failing=50)
    deployed(live, **FAILURES)
    with transaction() as session:
        session.add(Rereading(project_id=live.project_id, through_key=2**62))
    says(live.compared(), "insufficient_evidence", "still reading the traces")

    with transaction() as session:
        session.delete(session.get(Rereading, live.project_id))
    says(live.compared(), "regressed", "worse")


def test_an_uncertain_verdict_says_how_many_more_traces_it_needs(live):
    live.traffic(-168, 0, OLD, count=840, failing=252)
    live.traffic(0, 2, count=20, failing=2)
    deployed(live, **FAILURES, reference_hours=168)

    comparison = live.compared()
    says(comparison, "insufficient_evidence", f"about {comparison['traces_needed']} more traces")


@pytest.mark.parametrize(
    ("before", "after", "revision", "words"),
    [
        ([OLD, THIRD], [NEW], NEW, "reference has mixed revisions"),
        ([OLD], [NEW, OLD], NEW, "current window has mixed revisions"),
        ([OLD], [NEW, None], NEW, "revision is missing in 3 traces of the current window"),
        ([None], [NEW], NEW, "revision is missing in 3 traces of the reference"),
        ([], [THIRD], NEW, "not the deployed revision"),
        ([OLD], [NEW[:8]], NEW, "not the deployed revision"),
        ([OLD], [f"{NEW}-dirty"], f"{NEW}-dirty", "uncommitted changes"),
    ],
)
def test_revisions_outrank_all_other_evidence(live, before, after, revision, words):
    for each in before:
        live.traffic(-24, 0, each, count=3)
    for each in after:
        live.traffic(0, 2, each, count=3)
    deployed(live, revision)

    comparison = live.compared()
    says(comparison, "not_comparable", words)
    assert comparison["difference"] == {"estimate": None, "low": None, "high": None}


def test_only_the_agents_population_in_its_environment_counts(live):
    live.traffic(-24, 0, OLD, 200, attributes={"tier": "paid"})
    live.traffic(0, 2, attributes={"tier": "paid"})
    live.traffic(0, 2, THIRD, attributes={"tier": "paid"}, environment="staging", count=2)
    live.traffic(0, 2, THIRD, attributes={"tier": "paid"}, service="other", count=2)
    live.traffic(0, 2, THIRD, attributes={"tier": "free"}, count=2)
    deployed(live, population={"attributes": {"tier": "paid"}})
    running = {"service": "shop", "environment": "production", "attributes": {"tier": "paid"}}
    store(live.project_id, span(start=live.at(1.99), ms=None, **running))

    says(live.compared(), "improved", "(30 traces)")
    live.on("change_monitor", environment="prod")
    live.deploy(0, environment="prod")
    says(live.compared(), "insufficient_evidence", "are in production, staging")


def test_cohorts_are_compared_over_the_same_window_and_reported_once(live):
    live.traffic(-5, 70, OLD, 200, count=90)
    live.traffic(-2, 70, NEW, 100, count=90)
    live.traffic(-2, 70, THIRD, 900)
    live.watch()
    live.measure(cohorts=[OLD, NEW])
    live.check()

    comparison = live.compared(69)
    says(comparison, "improved", "from 202 ms")
    assert comparison["reference"]["since"] == comparison["current"]["since"]
    assert (comparison["window"], live.alert_kinds()) == (3, ["improved"])


def test_a_prompts_deployment_goes_by_the_revision_that_events_report(live):
    for since, until, prompt, ms in ((-24, 0, "p1", 200), (0, 1, "p1", 200), (0, 2, "p2", 100)):
        live.traffic(since, until, None, ms, attributes={"ratchet.prompt.revision": prompt})
    with transaction() as session:
        agent = Agent.get(session, live.agent_id)
        declared = {"release": "v2", "environment": "production", "revision": "p2"}
        record_deployment(session, agent, **declared, actor="tester", kind=DeploymentKind.PROMPT)
    live.watch()
    live.measure()

    says(live.compared(2), "improved", "to 102 ms (30 traces)")


@pytest.mark.parametrize(
    ("definition", "before", "after", "estimates"),
    [
        ({"metric": "cost_usd"}, {"cost_usd": 0.5}, {"cost_usd": 0.25}, (0.5, 0.25)),
        ({"metric": "model_cost_usd"}, {"cost_usd": 0.5}, {"cost_usd": 0.25}, (0.5, 0.25)),
        ({"metric": "tokens"}, {"total_tokens": 90}, {"total_tokens": 30}, (90, 30)),
        ({"metric": "failure_rate"}, {"failing": 30}, {"failing": 3}, (1, 0.1)),
        (
            {"metric": "quality", "score_key": "it's good"},
            {"scores": {"it's good": 0.25, "other": 1}},
            {"scores": {"it's good": 0.75}},
            (0.25, 0.75),
        ),
    ],
)
def test_each_metric_is_read_and_a_missing_value_is_unknown(
    live, definition, before, after, estimates
):
    live.traffic(-24, 0, OLD, **before)
    live.traffic(0, 1, **after)
    live.traffic(1, 2, count=2, status=SpanStatus.UNSET)
    deployed(live, **definition, threshold=0.02)

    comparison = live.compared()
    says(comparison, "improved", "better")
    assert (comparison["reference"]["estimate"], comparison["current"]["estimate"]) == estimates
    assert (comparison["current"]["n"], comparison["current"]["unknown_traces"]) == (30, 2)

    live.traffic(1, 2, count=8, status=SpanStatus.UNSET)
    says(live.compared(), "insufficient_evidence", "unknown for 10 of 40 traces")


def test_the_tool_error_rate_is_about_whole_traces_that_call_tools(live):
    def call_tools(trace_ids, hours, *statuses, parent="root"):
        tool = {"kind": SpanKind.TOOL, "tool": "lookup", "start": live.at(hours)}
        store(
            live.project_id,
            *(
                span(f"tool-{n}", parent, trace=trace_id, status=status, **tool)
                for trace_id in trace_ids
                for n, status in enumerate(statuses)
            ),
        )

    call_tools(live.traffic(-24, 0, OLD), 0, SpanStatus.ERROR, SpanStatus.OK)
    call_tools(live.traffic(0, 1), 1, SpanStatus.OK)
    call_tools(live.traffic(0, 1, count=1), 1, SpanStatus.ERROR, parent="lost")
    live.traffic(1, 2)
    deployed(live, metric="tool_error_rate", threshold=0.02)

    found = live.compared()
    assert (found["reference"]["estimate"], found["current"]["estimate"]) == (0.5, 0)
    assert (found["current"]["n"], found["current"]["unknown_traces"]) == (30, 1)


def test_unset_roots_are_unknown_unless_declared_and_zero_failures_show_their_bound(live):
    live.traffic(-24, 0, OLD, status=SpanStatus.ERROR)
    live.traffic(0, 2, status=SpanStatus.UNSET)
    deployed(live, **FAILURES)
    says(live.compared(), "insufficient_evidence", "field=unset_is_ok")

    live.measure(**FAILURES, unset_is_ok=True)
    comparison = live.compared()
    says(comparison, "improved", "0 of 30. The true rate may still be as high as 11.4%")
    assert "recover" not in json.dumps([comparison, live.alerts()])


def test_recurrence_counts_accepted_reviews_and_no_verdict_closes_the_issue(live):
    before, after = live.traffic(-24, 0, OLD, failing=30), live.traffic(0, 2)
    with transaction() as session:
        issue = Issue(
            project_id=live.project_id,
            agent_id=live.agent_id,
            kind="diagnosis",
            signature="rude",
            title="It is rude",
            severity=Severity.HIGH,
        )
        session.add(issue)
        session.flush()
        opinions = [
            Opinion(issue.id, stored_trace(live.project_id, it), it in after, Reviewer.BRAIN, "m")
            for it in before + after
        ]
        store_opinions(session, live.project_id, opinions)
    recurrence = {"metric": "issue_recurrence", "issue_id": str(issue.id), "threshold": 0.02}
    deployed(live, **recurrence)
    says(live.compared(), "insufficient_evidence", "unknown for 30 of 30")

    live.measure(**recurrence, allow_brain_reviews=True)
    says(live.compared(), "regressed", "to 100%")
    advice = call("list_recommendations", project_id=live.project_id)["items"][0]
    assert (advice["action"], advice["request"]["body"]) == ("fix", {"issue_id": str(issue.id)})

    with transaction() as session:
        rule = ReviewRule(SpanPattern(status="error"), None, "tester", "2026-03-01T00:00:00+00:00")
        Issue.get(session, issue.id).review_rule = rule
    live.measure(**recurrence)
    says(live.compared(), "improved", "from 100%")
    with transaction() as session:
        assert Issue.get(session, issue.id).state == "open"


def test_traces_of_one_session_count_for_less(live):
    for session in range(4):
        live.traffic(-24, 0, OLD, count=15, failing=15 * (session < 3), session_id=f"a{session}")
        live.traffic(0, 2, count=15, session_id=f"b{session}")
    deployed(live, **FAILURES)

    comparison = live.compared()
    says(comparison, "insufficient_evidence", "because they share sessions")
    assert comparison["reference"]["design_effect"] > 10


def test_one_sample_constant_and_huge_values_give_no_nan(live):
    live.traffic(-24, 0, OLD, count=1, cost_usd=1e300)
    live.traffic(0, 2, count=1, cost_usd=1e300)
    deployed(live, metric="cost_usd", min_samples=1)

    observation = live.check()
    json.dumps(observation, allow_nan=False)
    assert observation["comparisons"][0]["verdict"] == "insufficient_evidence"


def test_a_refusal_or_long_downtime_leaves_the_window_incomplete_and_a_restart_does_not(live):
    live.released()
    with transaction() as session:
        times = ((0, 1), (1.01, 1.5), (3, 4))
        runs = [
            Uptime(created_at=live.at(a), until=live.at(b), seen_at=live.start) for a, b in times
        ]
        session.add_all(runs)
    try:
        restarted = live.compared(1.4)
        says(restarted, "improved", "better")
        assert [gap["cause"] for gap in restarted["current"]["coverage"]["gaps"]] == ["downtime"]
        assert restarted["reference"]["coverage"]["complete"]
        says(live.compared(4), "insufficient_evidence", "Ratchet was not running")
        assert len(live.on("get_monitor")["coverage"]["gaps"]) == 1
    finally:
        with transaction() as session:
            for run in runs:
                session.delete(run)

    with transaction() as session:
        record_gap(session, live.project_id, GapReason.BUDGET, live.at(1), live.at(1))
    says(live.compared(), "insufficient_evidence", "refused at the storage budget")


@pytest.mark.parametrize(
    ("definition", "field"),
    [
        ({"metric": "failure_rate", "aggregation": "p95", "threshold": 0.1}, "aggregation"),
        ({"metric": "failure_rate", "threshold": 2}, "threshold"),
        ({"metric": "quality"}, "score_key"),
        ({"metric": "issue_recurrence", "threshold": 0.1}, "issue_id"),
        ({"metric": "issue_recurrence", "threshold": 0.1, "issue_id": "0" * 32}, "issue_id"),
        ({"metric": "speed"}, "metric"),
        ({"unset_is_ok": True}, "unset_is_ok"),
        ({"threshold": -1}, "threshold"),
        ({"threshold": "nan"}, "threshold"),
        ({"current_hours": 0}, "current_hours"),
        ({"min_coverage": 80}, "min_coverage"),
        ({"cohorts": [NEW, NEW]}, "cohorts"),
        ({"cohorts": [NEW]}, "cohorts"),
    ],
)
def test_an_impossible_definition_is_refused_by_field(live, definition, field):
    live.watch()
    with pytest.raises(ValidationError) as refusal:
        live.measure(**definition)
    assert list(refusal.value.messages) == [field]


def test_suggestions_come_from_the_agents_own_traffic(live):
    live.watch()
    with pytest.raises(ValidationError, match="None can be suggested"):
        live.on("define_measurement", metric="latency_ms")
    live.traffic(-48, 0, ms=1500, status=SpanStatus.UNSET, scores={"stars": 1})
    live.traffic(-48, 0, ms=1500, status=SpanStatus.UNSET, scores={"stars": 5})

    suggested = [each["definition"] for each in live.on("suggest_measurements")["items"]]
    assert [(it["metric"], it["direction"], it["threshold"]) for it in suggested] == [
        ("failure_rate", "lower", 0.02),
        ("latency_ms", "lower", 150),
        ("latency_ms", "lower", 150),
        ("quality", "higher", 0.2),
    ]
    assert (suggested[0]["unset_is_ok"], suggested[0]["current_hours"]) == (True, 168)
    assert all(not live.on("define_measurement", **each)["accepted"] for each in suggested)
