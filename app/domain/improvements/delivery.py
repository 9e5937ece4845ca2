"""Records that a person chose a verified improvement, and delivers it as a branch."""

from enum import StrEnum

from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, RatchetError
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.improvements.commits import commits_of
from app.domain.improvements.models import Improvement
from app.domain.projects import Project, folder_of
from app.integrations.git import add_branch, branch_has, find_checkout


class BranchState(StrEnum):
    """What has become of the branch that Ratchet made for an improvement."""

    PRESENT = "present"
    DELETED = "deleted"
    # It exists, and no longer has the tested commit.
    REWRITTEN = "rewritten"
    # The repository cannot be read.
    UNKNOWN = "unknown"


def record_selection(improvement: Improvement, actor: str) -> None:
    """Mark a verified improvement as selected. A repeat keeps the first person and time."""
    if not improvement.verified:
        raise Conflict(f"Only a verified improvement can be selected. {improvement.reason}")
    if improvement.selected_at is None:
        improvement.selected_at, improvement.selected_by = clock.now(), actor


def require_selected(improvement: Improvement) -> None:
    """Raise unless a person has selected the improvement, and it is still verified."""
    if improvement.selected_at is None:
        raise Conflict("Only a selected improvement is delivered. Select it first.")
    if not improvement.verified:
        raise Conflict(f"It is no longer verified. {improvement.reason}")


def branch_name(improvement: Improvement) -> str:
    """Return the name that its branch has unless a person gives another."""
    return f"ratchet/{improvement.goal}-{improvement.id.hex[:8]}"


def deliver_branch(
    session: Session, improvement: Improvement, name: str | None, with_test: bool
) -> None:
    """Add a branch with the improvement's commit to the project's repository."""
    require_selected(improvement)
    project = Project.get(session, Agent.get(session, improvement.agent_id).project_id)
    attempt = improvement.attempt
    get_patch = NextStep.GET_PATCH.link("the patch", improvement_id=improvement.id)
    if project.git_url:
        raise Conflict(
            f"{project.name} is from a URL. Ask for a pull request, or in a clone of your own "
            f"branch from {attempt.base_revision[:12]} and give {get_patch} to `git apply`."
        )
    folder = folder_of(project)
    if (checkout := find_checkout(folder)) is None:
        raise Conflict(
            f"{folder} is not in a git commit, so it can have no branch. In that folder, give "
            f"{get_patch} to `patch -p1 --binary`."
        )
    commits = commits_of(session, improvement, with_test)
    if name is None:
        name = improvement.branch or branch_name(improvement)
    add_branch(checkout.top, name, attempt.base_revision, commits, improvement.revision)
    improvement.branch = name


def branch_state(session: Session, improvement: Improvement) -> BranchState | None:
    """Look up an improvement's branch in the repository. Return None if none was made."""
    if improvement.branch is None:
        return None
    project = Project.get(session, Agent.get(session, improvement.agent_id).project_id)
    try:
        has_commit = branch_has(folder_of(project), improvement.branch, improvement.revision)
    except RatchetError:
        return BranchState.UNKNOWN
    if has_commit is None:
        return BranchState.DELETED
    return BranchState.PRESENT if has_commit else BranchState.REWRITTEN
