"""Tests a proposal's draft against the active prompt, on its agent's validation split."""

from dataclasses import replace

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import InvalidInput, RatchetError
from app.core.text import counted, shorten
from app.domain.approvals import Proposal, present_proposal, untested
from app.domain.changes import PairedComparison, quality_guardrail
from app.domain.datasets import Case, Split, cases_of
from app.domain.drafting import with_later_writes
from app.domain.evaluation import Evaluator, open_evaluation
from app.domain.execution import Rollout
from app.domain.secrets import masker_for
from app.domain.tasks import BudgetSpent, ProposalTrialInput, TaskRun
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from schemas.task_results import ProposalTrialResult
from schemas.verdicts import ProposalTest
from workers.workflows.detect import open_source

_MOST_CASES = 200
_SAME_ANSWERS = "Every answer was the same, so check that the agent fetches its prompt."


def run(task: TaskRun[ProposalTrialInput]) -> ProposalTrialResult:
    """Run both prompts, and give the result to the proposal. A test that fails says why."""
    with transaction() as session:
        proposal = Proposal.get(session, task.input.proposal_id)
        evaluator = Evaluator.get(session, task.input.evaluator_id)
        cases = cases_of(session, evaluator.dataset_id, Split.VALIDATION, _MOST_CASES)
        mask = masker_for(session, proposal.registered.agent.project_id)
    try:
        test = _measure(task, proposal, evaluator, cases)
    except BudgetSpent as limit:
        test = untested(f"The test reached {limit}.")
    except RatchetError as error:
        test = untested(f"The test could not run: {shorten(mask(str(error)), 1000)}")

    def finish(session: Session) -> ProposalTrialResult:
        present_proposal(session, Proposal.get(session, proposal.id), test)
        return ProposalTrialResult(**vars(test), proposal_id=proposal.id)

    return task.step("result", finish, ProposalTrialResult)


def _measure(
    task: TaskRun[ProposalTrialInput], proposal: Proposal, evaluator: Evaluator, cases: list[Case]
) -> ProposalTest:
    if not cases:
        raise InvalidInput("The evaluator has no validation cases.")
    source = open_source(task, task.input.project_id)
    evaluator.config = with_later_writes(evaluator.config, source, evaluator.agent_id)
    models = Models(task.processes, chosen_brain(task.input.brain, None)[1], source.folder)
    with open_evaluation(task, source, evaluator, models) as evaluation:
        cases = cases[: max(1, _MOST_CASES // evaluation.calls_per_case)]
        old = list(
            evaluation.results(
                evaluation.with_prompt(proposal.base_text), cases, "The active prompt"
            )
        )
        new = list(evaluation.results(evaluation.with_prompt(proposal.text), cases, "The draft"))
        test = _compare(cases, old, new, "score" if evaluation.has_scorer else "reliability")
        return replace(test, evaluator_id=evaluator.id, notes=list(evaluation.environment.notes))


def _compare(
    cases: list[Case], old: list[Rollout], new: list[Rollout], measure: str
) -> ProposalTest:
    units = [case.unit for case in cases]
    before, after = ([getattr(rollout, measure) for rollout in side] for side in (old, new))
    # The means are of the cases that both prompts scored. The guardrail counts the others as lost.
    shared = [None if own is None else other for other, own in zip(before, after, strict=True)]
    pairs = PairedComparison.of_scores(units, shared, after)
    if not pairs.scored:
        raise InvalidInput("No case was scored under both prompts.")
    baseline, candidate = (sum(side) / pairs.scored for side in (pairs.before, pairs.after))
    summary = (
        f"On {counted(pairs.scored, 'validation case')}, the {measure} was {baseline:.2f} with the "
        f"active prompt and {candidate:.2f} with the draft."
    )
    if unscored := pairs.cases - pairs.scored:
        summary += f" {unscored} more went unscored."
    if [rollout.output for rollout in old] == [rollout.output for rollout in new]:
        summary += f" {_SAME_ANSWERS}"
    guardrail = quality_guardrail(units, before, after)
    return ProposalTest("tested", summary, pairs.scored, baseline, candidate, guardrail)
