"""The kinds of task. Their code is in `workers`, which this side knows by name only."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from app.core.broker import Queue
from app.domain.tasks import inputs
from schemas import task_results as results

Input = TypeVar("Input")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workflow(Generic[Input, Result]):
    """A kind of task, with the types of its input and its result."""

    kind: str
    queue: Queue
    input: type[Input]
    result: type[Result]
    # Raise it when stored steps keep their shape but change their meaning. Types catch the rest.
    version: int = 1


DETECT = Workflow("detect", Queue.SHORT, inputs.DetectInput, results.DetectResult)
OPTIMIZE = Workflow("optimize", Queue.SEARCHES, inputs.GoInput, results.GoResult)
HOUSEKEEPING = Workflow("housekeeping", Queue.SHORT, inputs.NoInput, results.HousekeepingResult)
PULL = Workflow("pull", Queue.SEARCHES, inputs.PullInput, results.PullResult)
ASSESS = Workflow("assess", Queue.SEARCHES, inputs.AssessInput, results.AssessResult)
DRAFT_CASES = Workflow(
    "draft_cases", Queue.SEARCHES, inputs.DraftCasesInput, results.DraftCasesResult
)
EVALUATE = Workflow("evaluate", Queue.SEARCHES, inputs.EvaluateInput, results.EvaluateResult)
FIX = Workflow("fix", Queue.SEARCHES, inputs.FixInput, results.FixResult)
OBSERVE = Workflow("observe", Queue.SHORT, inputs.ObserveInput, results.ObserveResult)
SCORE_PRODUCTION = Workflow(
    "score_production", Queue.SEARCHES, inputs.ScoreProductionInput, results.ScoreProductionResult
)
NOTIFY = Workflow("notify", Queue.SHORT, inputs.NotifyInput, results.NotifyResult)
CYCLE = Workflow("cycle", Queue.SHORT, inputs.CycleInput, results.CycleResult)
PROPOSAL_TRIAL = Workflow(
    "proposal_trial", Queue.SEARCHES, inputs.ProposalTrialInput, results.ProposalTrialResult
)
MODEL_TEST = Workflow("model_test", Queue.SHORT, inputs.ModelTestInput, results.ModelTestResult)
PULL_REQUEST = Workflow(
    "pull_request", Queue.SHORT, inputs.PullRequestInput, results.PullRequestResult
)
# These recur by themselves, and would bury the rest in a list.
ROUTINE = (OBSERVE, SCORE_PRODUCTION, CYCLE, NOTIFY, HOUSEKEEPING)
# A person starts these, and is there to answer a question about their cost.
ATTENDED = (OPTIMIZE, FIX, EVALUATE, DRAFT_CASES)
# These are brief beside a search, and never wait behind one.
URGENT = (ASSESS, PULL, EVALUATE)
# These call models, so they always have a limit on cost.
PAID = (*ATTENDED, ASSESS, CYCLE, PROPOSAL_TRIAL)
WORKFLOWS: dict[str, Workflow[Any, Any]] = {
    value.kind: value for value in list(globals().values()) if isinstance(value, Workflow)
}


def celery_name(kind: str) -> str:
    """Return the name of the Celery task for a kind of task."""
    return f"ratchet.{kind}"
