"""Go's search step: gives the search its objective, its memory and its tools."""

from dataclasses import asdict, replace
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config import AgentConfig
from app.core.database import Json, transaction
from app.domain.agents import Agent
from app.domain.changes import TaskAttempts
from app.domain.datasets import Split, cases_of
from app.domain.drafting import PreparedGo
from app.domain.evaluation import explain_failure, label_scorer, scorer_needs_labels
from app.domain.improvements import PROBE_JUDGEMENTS, Improvement, has_had_its_chance
from app.domain.memory import lesson_briefing, recall_lessons
from app.domain.search import (
    COST,
    CUSTOM,
    GOALS,
    BaselineUnscored,
    Findings,
    Objective,
    Plan,
    PriorAttempts,
    ProposerContext,
    SearchCases,
    SearchProblem,
    SearchState,
    Workspace,
    attempts_of,
    finished_searches,
    require_swappable,
    search,
    setting_of,
)
from app.domain.tasks import Question, Step, TaskRun, answer_step
from schemas.verdicts import QualityBasis

# A small model takes many seconds for a rewrite, and seldom finds one that helps.
_TINY_PATIENCE = 4
_NO_COST = (
    "The agent's cost is unknown for most cases, and an unknown cost is not zero. Have it put "
    "cost_usd in each answer, or state its model's price in RATCHET_MODEL_PRICES."
)
_MOSTLY_FAILS = (
    "The agent crashed or timed out on most validation cases, and a crash has no {goal}. Run Go "
    "for reliability first."
)
_NO_SCORER = (
    "Nothing can score this agent's answers. Give the cases expected answers, or give "
    "ratchet.toml a `rubric`, a `pattern` or a `score_command`."
)


def objective_of(task: TaskRun, go: PreparedGo) -> Objective:
    goal = GOALS[task.input.goal]
    objective = Objective(goal, task.input.min_effect, task.input.quality_margin)
    if goal is not CUSTOM:
        return (
            objective
            if go.evaluation.has_scorer
            else replace(objective, basis=QualityBasis.SAME_ANSWERS)
        )
    if not go.dataset.is_labelled:
        return replace(objective, basis=QualityBasis.CRASHES)
    # The evaluator has the goal's scorer, and the agent has the one that means quality.
    own = task.step(
        "own scorer", lambda session: Agent.get(session, go.evaluator.agent_id).config or {}
    )
    return replace(objective, quality_scorer=label_scorer(AgentConfig(**own)))


def find_finalists(task: TaskRun, go: PreparedGo, objective: Objective, plan: Plan) -> Findings:
    source, config = go.evaluation.source, go.evaluation.environment.config
    if objective.goal.field == "score" and not go.evaluation.has_scorer:
        return Findings([], _NO_SCORER, [], has_searched=False)
    require_swappable(source, config.swaps, [config.cases, go.dataset.name, *config.scorer_files])
    turn = _turn(task, go, objective)
    memory = task.step("memory", lambda session: _freeze_memory(session, go, objective, plan))

    def run_search(_: Session) -> Json:
        with transaction() as session:
            validation = cases_of(session, go.dataset.id, Split.VALIDATION, plan.validation_cases)
            attempts = attempts_of(session, list(map(UUID, memory["tasks"])))
        earlier, cases = (
            PriorAttempts(attempts, memory["unproven"]),
            SearchCases(go.train, validation, go.dataset.split_counts[Split.VALIDATION]),
        )
        contest = SearchProblem(source.base.revision, go.slots, cases, objective, earlier)
        arena = SearchState(
            contest, source, go.evaluation, TaskAttempts(task, go.evaluator.id, memory["setting"])
        )
        try:
            with task.budget.holding_back(0, judgements=PROBE_JUDGEMENTS):
                found = search(arena, turn, plan, task.budget)
        except BaselineUnscored as unscored:
            example = unscored.example
            if example.is_missing:
                raise explain_failure(go.evaluation, example) from None
            is_unpriced = objective.goal is COST and example.reliability == 1
            reason = _NO_COST if is_unpriced else _MOSTLY_FAILS.format(goal=objective.goal.name)
            found = Findings([], reason, [], has_searched=False)
        return asdict(replace(found, notes=[*found.notes, *go.evaluation.regressions.notes]))

    return Findings(**task.step("search", run_search))


def _turn(task: TaskRun, go: PreparedGo, objective: Objective) -> ProposerContext:
    config, goal, details = go.evaluation.environment.config, objective.goal, task.input.details
    # Without a pattern of its own, the regex scorer takes each expected answer for one.
    has_answers = go.dataset.is_labelled and (config.scorer != "regex" or bool(config.pattern))
    # Under `contains` a list holds the parts of an answer, and is none itself.
    if config.scorer == "contains" and any(isinstance(case.expected, list) for case in go.train):
        has_answers = False
    turn = ProposerContext(
        swaps=config.swaps,
        has_examples=has_answers,
        compares_text=scorer_needs_labels(config),
        confirm=partial(_confirm_baseline, task, go),
    )
    query = f"{goal.name} {details or ''}"
    # Also without a brain to read them, the task shows its owner what is known.
    recalled = recall_lessons(task, go.evaluation.source.project_id, go.evaluator.agent_id, query)
    if not go.brain:
        return turn
    advice = [
        lesson_briefing(recalled.lessons, go.brain.profile.is_tiny),
        f"The goal for this assistant: {goal.aim}",
        details and f"Its owner adds: {details}",
    ]
    return replace(
        turn,
        brain=go.brain,
        workspace=Workspace(task, go.evaluation.environment, go.owned_paths, go.brain, go.mask),
        advice="\n\n".join(filter(None, advice)),
        heard=recalled.settle,
        patience=_TINY_PATIENCE if go.brain.profile.is_tiny else turn.patience,
    )


def _confirm_baseline(task: TaskRun, go: PreparedGo, doubt: str) -> bool:
    """Ask whether to search despite the doubt. A yes holds for as long as the evaluator does."""
    key = f"baseline {go.evaluator.id}"
    with transaction() as session:
        earlier = session.scalars(select(Step.result).where(Step.name == answer_step(key))).all()
    if any(step["answer"] == "yes" for step in earlier):
        return True
    choices = {
        "yes": "Those outputs are wrong. Search for better ones",
        "no": "Those outputs are right. Stop, so that I can correct the scorer or the labels",
    }
    return task.ask(Question(key, f"{doubt}\n\nAre these outputs really wrong?", choices)) == "yes"


def _freeze_memory(session: Session, go: PreparedGo, objective: Objective, plan: Plan) -> Json:
    """In a step, so that a resumed search skips what it skipped before, and no more."""
    base, environment = go.evaluation.source.base.revision, go.evaluation.environment.fingerprint
    setting = setting_of(str(go.evaluator.id), environment, base, objective)
    tasks = finished_searches(session, setting)
    earlier = select(Improvement).where(Improvement.attempt.has(setting=setting))
    # A candidate's newest verdict counts.
    verdicts = {
        record.attempt.revision: has_had_its_chance(record, objective, plan.holdout_cases)
        for record in session.scalars(earlier.order_by(Improvement.position))
    }
    unproven = [revision for revision, is_spent in verdicts.items() if is_spent]
    return {"setting": setting, "tasks": list(map(str, tasks)), "unproven": unproven}
