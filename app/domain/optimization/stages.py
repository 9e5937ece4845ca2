"""Go's search, its verification on the holdout, its lessons and its result."""

from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import RatchetError
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.changes import Attempt, AttemptLog, AttemptStatus, TaskAttempts
from app.domain.datasets import Split, cases_of, customer_words
from app.domain.drafting import PreparedGo
from app.domain.evaluation import TOOLS_SCORER, explain_failure, scorer_needs_labels
from app.domain.improvements import (
    COMPARING_JUDGEMENTS,
    PROBE_JUDGEMENTS,
    Improvement,
    add_commit,
    basis_of,
    compare_sides,
    count_use,
    describe_basis,
    describe_samples,
    holdout_breakdown,
    is_judge_refuted,
    judge_check,
    record_failed_again,
    require_confirmation,
    unproven_revisions,
    verify,
    write_lessons,
)
from app.domain.memory import lesson_briefing, recall_lessons
from app.domain.optimization.planning import Unaffordable
from app.domain.search import (
    COST,
    BaselineUnscored,
    EditingContext,
    Objective,
    Plan,
    PriorAttempts,
    ProposerContext,
    SearchCases,
    SearchProblem,
    SearchResult,
    SearchState,
    attempts_of,
    finished_searches,
    require_swappable,
    run_search,
    setting_of,
    unpriced_note,
)
from app.domain.secrets import NO_CUSTOMER_WORDS
from app.domain.tasks import BudgetSpent, Question, Step, answer_step
from schemas.task_results import GoOutcome, GoResult, GoVerdict
from schemas.verdicts import PassRate, TagResult, VerdictBasis

_FRESH_CASES_DUE_AT = 3
_FRESH_TRACES = ". Go takes them from new traces, once those give half as many as it has."
_NO_COST = (
    "The agent's cost is unknown for most cases, and an unknown cost is not zero. Have it put "
    "`cost_usd` in each answer, or "
    + NextStep.SET_MODEL_PRICE.link("state its model's price")
    + "."
)
_MOSTLY_FAILS = (
    "The agent crashed or timed out on most validation cases, and a crash has no {goal}. Run Go "
    "for reliability first."
)
_DOES_NOT_APPLY = (
    "The improvement's patch does not apply to the project's newest commit, so it was not run. "
    "If it is deployed, a monitor shows what it does in production."
)
_NO_SCORER = (
    "Nothing can score this agent's answers. Give the cases expected answers, or give "
    "ratchet.toml a `rubric`, a `pattern` or a `score_command`."
)


@dataclass(frozen=True)
class _EarlierSearches:
    setting: str
    tasks: list[UUID]
    # The revisions that have failed a verification like this one.
    unproven: list[str]


@dataclass(frozen=True)
class _Unsealed:
    use: int


def find_finalists(go: PreparedGo, objective: Objective, plan: Plan) -> SearchResult:
    """Measure the baseline, and search for candidates that beat it. Raises Unaffordable."""
    task, config = go.task, go.config
    if objective.goal.field == "score" and not go.evaluation.has_scorer:
        return SearchResult([], _NO_SCORER, [], has_searched=False)
    measuring_files = [config.cases, *go.dataset.names, *config.scorer_files]
    require_swappable(go.source, config.swaps, measuring_files)
    try:
        context = _proposer_context(go, objective)
        # In a step, so that a resumed search skips what it skipped before, and no more.
        recall = partial(_earlier_searches, go, objective, plan)
        earlier = task.step("memory", recall, _EarlierSearches)
        findings = task.step(
            "search", lambda _: _search(go, objective, plan, context, earlier), SearchResult
        )
    except BudgetSpent as limit:
        raise Unaffordable(f"No search was affordable within {limit}. Raise it.") from None
    go.notes.extend(findings.notes)
    return findings


def earlier_finalist(go: PreparedGo, improvement_id: UUID) -> SearchResult:
    """Return an earlier improvement's change as the only finalist, in place of a search."""
    with transaction() as session:
        earlier = Improvement.get(session, improvement_id).attempt
    try:
        revision = go.source.commit_patch(earlier.patch or b"")
    except RatchetError:
        return SearchResult([], _DOES_NOT_APPLY, [], has_searched=False)
    if failure := go.evaluation.failed_check(revision):
        return SearchResult([], f"The project's check {failure}", [], has_searched=False)
    log = AttemptLog(go.source.base.revision, TaskAttempts(go.task, go.evaluator.id))
    attempt = log.add(earlier.proposer, earlier.summary)
    attempt.revision, attempt.patch, attempt.earlier_attempt_id = (
        revision,
        earlier.patch,
        earlier.id,
    )
    log.settle(attempt, AttemptStatus.FINALIST, "It is tested again, on a fresh holdout.")
    return SearchResult([str(attempt.id)], None, [])


def verify_finalists(
    go: PreparedGo, objective: Objective, plan: Plan, findings: SearchResult
) -> GoVerdict:
    """Test the finalists on the holdout, and store an improvement for each."""
    task, agent_id = go.task, go.options.agent_id
    basis = describe_basis(_basis(go), go.config, go.dataset)
    if not findings.finalists:
        return GoVerdict(GoOutcome.NOT_VERIFIED, f"{findings.outage or findings.why_none} {basis}")
    with transaction() as session:
        cases = cases_of(session, go.dataset.id, Split.HOLDOUT, plan.holdout_cases)
        finalists = [Attempt.get(session, attempt_id) for attempt_id in findings.finalists]
    use = task.step(
        "unseal", lambda session: _Unsealed(count_use(session, agent_id, task.id, cases)), _Unsealed
    ).use
    if use >= _FRESH_CASES_DUE_AT:
        go.notes.append(
            f"This holdout has now been used {use} times, and each use needs stronger evidence. "
            "Fresh cases are due"
            + (_FRESH_TRACES if go.dataset.draw else ": add at least as many as the dataset has.")
        )

    def verify_and_record(session: Session) -> GoVerdict:
        # Another worker may have made these commits, in a mirror of its own.
        for finalist in finalists:
            finalist.revision = go.source.commit_patch(finalist.patch or b"")
        improvements = verify(go.evaluation, objective, agent_id, finalists, cases, use)
        if go.judge_compares:
            compare_sides(go.evaluation, improvements)
        samples = describe_samples(plan, go.dataset)
        outage = None if any(record.verified for record in improvements) else findings.outage
        for record in improvements:
            record.issue_id = go.options.issue_id
            reason = " ".join(filter(None, [outage, record.reason, basis, samples]))
            record.reason, record.basis = go.evaluation.environment.qualified(reason), _basis(go)
        session.add_all(improvements)
        session.flush()
        if go.options.improvement_id and not improvements[0].verified:
            record_failed_again(session, go.options.improvement_id, improvements[0])
        rubric, judge = go.config.rubric, go.config.judge
        if go.evaluation.has_judge and is_judge_refuted(session, agent_id, rubric, judge):
            require_confirmation(session, improvements)
        for record in improvements:
            add_commit(session, record, go.source)
        # The best on validation that passed. The best on the holdout would flatter its own score.
        best = next((record for record in improvements if record.verified), improvements[0])
        outcome = GoOutcome.VERIFIED if best.verified else GoOutcome.NOT_VERIFIED
        return GoVerdict(outcome, best.reason, best.id, best.holdout, best.trade_off)

    return task.step("verify", verify_and_record, GoVerdict)


def learn(go: PreparedGo, objective: Objective, findings: SearchResult, verdict: GoVerdict) -> None:
    """Write the lessons that later tasks recall."""

    def write(session: Session) -> None:
        agent = Agent.get(session, go.options.agent_id)
        words = customer_words(session, agent.project_id, go.dataset.id)
        write_lessons(session, agent, go.task.id, objective.goal, findings.why_none, words)

    # A search without the brain's proposals says nothing of what else might help.
    if verdict.outcome is GoOutcome.VERIFIED or (findings.has_searched and not findings.outage):
        go.task.step("lessons", write)


def result_of(go: PreparedGo, verdict: GoVerdict) -> GoResult:
    """Return the verdict, with what it was measured by and with the notes of all stages."""
    budget = go.task.budget
    # An agent that calls no model, under the default limit, needs no such note.
    is_due = budget.tokens is not None or not budget.cost_limit_is_default
    unpriced = unpriced_note(go.task) if is_due else None
    by_tag: list[TagResult] = []
    pass_k: list[PassRate] = []
    if verdict.improvement_id:
        with transaction() as session:
            by_tag, pass_k = holdout_breakdown(
                session, verdict.improvement_id, go.evaluation.has_scorer, go.config.repeats
            )
    return GoResult(
        **vars(replace(verdict, reason=go.evaluation.environment.qualified(verdict.reason))),
        goal=go.options.goal,
        dataset_id=go.dataset.id,
        evaluator_id=go.evaluator.id,
        drafted=go.drafted,
        application_was_run=not go.config.is_prompt_only,
        model_labelled=go.dataset.model_labelled,
        basis=_basis(go),
        by_tag=by_tag,
        pass_k=pass_k,
        notes=[*go.notes, *filter(None, [unpriced])],
    )


def _search(
    go: PreparedGo,
    objective: Objective,
    plan: Plan,
    context: ProposerContext,
    earlier: _EarlierSearches,
) -> SearchResult:
    with transaction() as session:
        validation = cases_of(session, go.dataset.id, Split.VALIDATION, plan.validation_cases)
        prior = PriorAttempts(attempts_of(session, earlier.tasks), earlier.unproven)
        protected = NO_CUSTOMER_WORDS
        if not Agent.get(session, go.options.agent_id).may_quote_customers:
            protected = customer_words(session, go.source.project_id, go.dataset.id)
    cases = SearchCases(go.train, validation, go.dataset.split_counts[Split.VALIDATION])
    problem = SearchProblem(
        go.source.base.revision,
        go.slots,
        cases,
        objective,
        prior,
        roles=go.roles,
        customer_words=protected,
    )
    attempts = TaskAttempts(go.task, go.evaluator.id, earlier.setting)
    state = SearchState(problem, go.source, go.evaluation, attempts)
    judgements = PROBE_JUDGEMENTS + COMPARING_JUDGEMENTS * go.judge_compares
    try:
        with go.task.budget.holding_back(0, judgements=judgements):
            findings = run_search(state, context, plan, go.task.budget)
    except BaselineUnscored as unscored:
        example = unscored.example
        if example.is_missing:
            raise explain_failure(go.evaluation, example) from None
        is_unpriced = objective.goal is COST and example.reliability == 1
        reason = _NO_COST if is_unpriced else _MOSTLY_FAILS.format(goal=objective.goal.name)
        findings = SearchResult([], reason, [], has_searched=False)
    return replace(findings, notes=[*findings.notes, *go.evaluation.regressions.notes])


def _proposer_context(go: PreparedGo, objective: Objective) -> ProposerContext:
    config, goal, details = go.config, objective.goal, go.options.details
    # Without a pattern of its own, the regex scorer takes each expected answer for one.
    has_answers = go.dataset.is_labelled and (config.scorer != "regex" or bool(config.pattern))
    # Under `contains` a list holds the parts of an answer, and is none itself.
    if config.scorer == "contains" and any(isinstance(case.expected, list) for case in go.train):
        has_answers = False
    # An example shows one input with its answer, and neither tool calls nor turns.
    if config.scorer == TOOLS_SCORER or any(case.is_conversation for case in go.train):
        has_answers = False
    context = ProposerContext(
        swaps=config.swaps,
        has_examples=has_answers,
        has_good_runs=goal.field == "score",
        compares_text=scorer_needs_labels(config),
        confirm=partial(_confirm_baseline, go),
    )
    query = f"{goal.name} {details or ''}"
    # Also without a brain to read them, the task shows its owner what is known.
    recalled = recall_lessons(go.task, go.source.project_id, go.evaluator.agent_id, query)
    if not go.brain:
        return context
    advice = [
        lesson_briefing(recalled.lessons, go.brain.profile.is_tiny),
        f"The goal for this assistant: {goal.aim}",
        details and f"Its owner adds: {details}",
    ]
    return replace(
        context,
        brain=go.brain,
        workspace=EditingContext(
            go.task, go.evaluation.environment, go.owned_paths, go.brain, go.mask
        ),
        advice="\n\n".join(filter(None, advice)),
        read_remarks=recalled.settle,
    )


def _confirm_baseline(go: PreparedGo, doubt: str) -> bool:
    """Ask whether to search despite the doubt. A yes holds for as long as the evaluator does."""
    key = f"baseline {go.evaluator.id}"
    with transaction() as session:
        earlier = session.scalars(select(Step.result).where(Step.name == answer_step(key))).all()
    if any(step["answer"] == "yes" for step in earlier):
        return True
    choices = {
        "yes": "Those outputs are wrong. Search for better ones",
        "no": "Those outputs are right. Stop, so that I can correct the scorer or the cases",
    }
    return (
        go.task.ask(Question(key, f"{doubt}\n\nAre these outputs really wrong?", choices)) == "yes"
    )


def _earlier_searches(
    go: PreparedGo, objective: Objective, plan: Plan, session: Session
) -> _EarlierSearches:
    base, environment = go.source.base.revision, go.evaluation.environment.fingerprint
    setting = setting_of(str(go.evaluator.id), environment, base, objective)
    unproven = unproven_revisions(session, setting, objective, plan.holdout_cases)
    return _EarlierSearches(setting, list(finished_searches(session, setting)), unproven)


def _basis(go: PreparedGo) -> VerdictBasis:
    if go.evaluation.has_judge:
        with transaction() as session:
            check = judge_check(session, go.options.agent_id, go.config.rubric, go.config.judge)
        if check.is_checked:
            return VerdictBasis.CHECKED_JUDGE
    return basis_of(go.dataset, go.evaluation.has_judge, go.evaluation.has_scorer)
