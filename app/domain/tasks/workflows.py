"""The kinds of task. Their code is in `workers`, which this side knows by name only."""

from dataclasses import dataclass

from app.core.broker import Queue


@dataclass(frozen=True)
class Workflow:
    kind: str
    queue: Queue
    # Raise it when the steps that an older version stored no longer fit.
    version: int


DETECT = Workflow("detect", Queue.SHORT, version=1)
OPTIMIZE = Workflow("optimize", Queue.SEARCHES, version=1)
HOUSEKEEPING = Workflow("housekeeping", Queue.SHORT, version=1)
PULL = Workflow("pull", Queue.SEARCHES, version=1)
ASSESS = Workflow("assess", Queue.SEARCHES, version=1)
DRAFT_CASES = Workflow("draft_cases", Queue.SEARCHES, version=1)
EVALUATE = Workflow("evaluate", Queue.SEARCHES, version=1)
FIX = Workflow("fix", Queue.SEARCHES, version=1)
OBSERVE = Workflow("observe", Queue.SHORT, version=1)
NOTIFY = Workflow("notify", Queue.SHORT, version=1)
CYCLE = Workflow("cycle", Queue.SHORT, version=1)
PROPOSAL_TRIAL = Workflow("proposal_trial", Queue.SEARCHES, version=1)
MODEL_TEST = Workflow("model_test", Queue.SHORT, version=1)
# These recur by themselves, and would bury the rest in a list.
ROUTINE = (OBSERVE, CYCLE, NOTIFY, HOUSEKEEPING)
# A person starts these, and is there to answer a question about their cost.
ATTENDED = (OPTIMIZE, FIX, EVALUATE, DRAFT_CASES)
# These call models, so they always have a limit on cost.
PAID = (*ATTENDED, ASSESS, CYCLE, PROPOSAL_TRIAL)
WORKFLOWS = {value.kind: value for value in list(globals().values()) if isinstance(value, Workflow)}


def celery_name(kind: str) -> str:
    return f"ratchet.{kind}"
