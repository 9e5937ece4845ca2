"""Tests a proposal's draft against the active prompt, on its agent's validation split."""

from dataclasses import asdict
from statistics import fmean
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.errors import InvalidInput, RatchetError
from app.core.text import counted, shorten
from app.domain.approvals import Proposal, present, untested
from app.domain.changes import quality_guardrail
from app.domain.datasets import Case, Split, cases_of
from app.domain.evaluation import Evaluator, open_evaluation
from app.domain.execution import Rollout
from app.domain.secrets import masker_for
from app.domain.tasks import BudgetSpent, TaskRun
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from workers.workflows.detect import open_source

_MOST_CASES = 200
_SAME_ANSWERS = "Every answer was the same, so check that the agent fetches its prompt."


def run(task: TaskRun) -> Json:
    with transaction() as session:
        proposal = Proposal.get(session, task.input["proposal_id"])
        evaluator = Evaluator.get(session, task.input["evaluator_id"])
        cases = cases_of(session, evaluator.dataset_id, Split.VALIDATION, _MOST_CASES)
        mask = masker_for(session, proposal.member.agent.project_id)
    try:
        test = _measure(task, proposal, evaluator, cases)
    except BudgetSpent as limit:
        test = untested(f"The test reached {limit}.")
    except RatchetError as error:
        test = untested(f"The test could not run: {shorten(mask(str(error)), 1000)}")

    def finish(session: Session) -> Json:
        present(session, Proposal.get(session, proposal.id), test)
        return {"proposal_id": str(proposal.id), **test}

    return task.step("result", finish)


def _measure(task: TaskRun, proposal: Proposal, evaluator: Evaluator, cases: list[Case]) -> Json:
    if not cases:
        raise InvalidInput("The evaluator has no validation cases.")
    source = open_source(task, UUID(task.input["project_id"]))
    models = Models(task.processes, chosen_brain(task.input["brain"], None)[1], source.folder)
    with open_evaluation(task, source, evaluator, models) as evaluation:
        cases = cases[: max(1, _MOST_CASES // evaluation.calls_per_case)]
        old = list(
            evaluation.results(
                evaluation.with_prompt(proposal.base_text), cases, "The active prompt"
            )
        )
        new = list(evaluation.results(evaluation.with_prompt(proposal.text), cases, "The draft"))
        pairs = list(zip(old, new, strict=True))
        test = _summed_up(cases, pairs, "score" if evaluation.has_scorer else "reliability")
        return {
            **test,
            "evaluator_id": str(evaluator.id),
            "notes": list(evaluation.environment.notes),
        }


def _summed_up(cases: list[Case], pairs: list[tuple[Rollout, Rollout]], measure: str) -> Json:
    old, new = ([getattr(pair[side], measure) for pair in pairs] for side in (0, 1))
    both = [pair for pair in zip(old, new, strict=True) if None not in pair]
    if not both:
        raise InvalidInput("No case was scored under both prompts.")
    baseline, candidate = (fmean(side) for side in zip(*both, strict=True))
    summary = (
        f"On {counted(len(both), 'validation case')}, the {measure} was {baseline:.2f} with the "
        f"active prompt and {candidate:.2f} with the draft."
    )
    if unscored := len(cases) - len(both):
        summary += f" {unscored} more went unscored."
    if all(before.output == after.output for before, after in pairs):
        summary += f" {_SAME_ANSWERS}"
    return {
        "state": "tested",
        "summary": summary,
        "cases": len(both),
        "baseline": baseline,
        "candidate": candidate,
        "guardrail": asdict(quality_guardrail([case.unit for case in cases], old, new)),
    }
