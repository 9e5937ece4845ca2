"""Pushes a selected improvement, and opens a draft pull request for it."""

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.encryption import decrypt
from app.domain.improvements import Improvement, open_pull_request, plan_pull_request, token_for
from app.domain.tasks import PullRequestInput, TaskRun
from schemas.task_results import PullRequestResult


def run(task: TaskRun[PullRequestInput]) -> PullRequestResult:
    """Open the pull request, unless the improvement has one."""
    options = task.input
    with transaction() as session:
        url, is_new = Improvement.get(session, options.improvement_id).pull_request_url, False
        plan = plan_pull_request(session, options)
        token = decrypt(given) if (given := options.encrypted_token) else token_for(session, plan)
    if url is None:
        task.report(f"Pushing {plan.request.branch} to {plan.remote.url}")
        url, is_new = open_pull_request(plan, token, task.processes)

    def record(session: Session) -> PullRequestResult:
        Improvement.get(session, options.improvement_id, lock=True).pull_request_url = url
        return PullRequestResult(options.improvement_id, url, plan.request.branch, is_new)

    return task.step("record", record, PullRequestResult)
