"""Plans an improvement's draft pull request, and opens it. Nothing here merges."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote

from sqlalchemy.orm import Session

from app.core.errors import Conflict, InvalidInput
from app.core.offers import without_marks
from app.core.processes import Processes
from app.core.text import shorten
from app.domain.agents import Agent
from app.domain.improvements.commits import commits_of, motive, protected_words, redactor
from app.domain.improvements.delivery import branch_name, require_selected
from app.domain.improvements.models import Improvement
from app.domain.projects import BaseCommit, Project, ProjectSource, folder_of, remote_of
from app.domain.search import GOALS
from app.domain.secrets import granted_variables
from app.domain.tasks import PullRequestInput
from app.integrations.forges import (
    Forge,
    PullRequest,
    as_markdown_text,
    forge_of,
    without_references,
)
from app.integrations.git import NewCommit, Remote, find_checkout, upstream_of
from schemas.verdicts import HoldoutResult, Interval

_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z0-9])")


@dataclass(frozen=True)
class PullRequestPlan:
    """What would be pushed and opened, and where."""

    project: Project
    remote: Remote
    forge: Forge
    request: PullRequest
    base_revision: str
    commits: list[NewCommit]


def plan_pull_request(session: Session, options: PullRequestInput) -> PullRequestPlan:
    """Return the plan, without reaching any host. Raises where there can be no pull request."""
    improvement = Improvement.get(session, options.improvement_id)
    require_selected(improvement)
    project = Project.get(session, Agent.get(session, improvement.agent_id).project_id)
    remote, base = _destination(project, options.remote)
    commits = commits_of(session, improvement, options.with_test)
    lines = commits[0].patch.decode(errors="replace").splitlines()
    added, kept = ("\n".join(it[1:] for it in lines if it[:1] in marks) for marks in ("+", "- "))
    words = protected_words(session, improvement)
    if words.are_quoted(added, known=kept):
        raise Conflict(
            "The change holds a customer's words from a trace. Take its patch, or allow this agent "
            "to quote customers."
        )
    redact = redactor(session, project.id, words)
    subject = improvement.commit.message if improvement.commit else improvement.attempt.summary
    request = PullRequest(
        branch_name(improvement),
        options.base or base,
        shorten(without_references(redact(subject.partition("\n")[0])), 200),
        _body(session, improvement, redact),
    )
    forge = forge_of(remote, options.provider, options.api_url)
    return PullRequestPlan(
        project, remote, forge, request, improvement.attempt.base_revision, commits
    )


def token_for(session: Session, plan: PullRequestPlan) -> str:
    """Return the forge's token: a project's secret, a variable, or the one in the remote's URL."""
    if not (plan.forge.is_at_remote or plan.forge.is_public):
        raise InvalidInput(
            f"{plan.forge.api_url} is not on the host of {plan.remote.url}, so Ratchet sends it no "
            "stored token. Give the token with the request."
        )
    names = plan.forge.token_variables
    granted = granted_variables(session, plan.project.id, names)
    if token := next(filter(None, [*map(granted.get, names), plan.remote.password]), None):
        return token
    raise InvalidInput(
        f"Ratchet has no token for {plan.forge.title}. Give one with {plan.forge.rights}, or store "
        f"it as the project's secret {names[0]}."
    )


def open_pull_request(plan: PullRequestPlan, token: str, processes: Processes) -> tuple[str, bool]:
    """Push the branch and open its pull request. Return its address, and whether it is new.

    The branch's name follows from the improvement, so a repeat finds what an earlier try left.
    """
    forge, remote, base = plan.forge.located(token), plan.remote, plan.request.base
    if earlier := forge.find(token, plan.request.branch):
        return earlier, False
    if remote.url.startswith("http") and forge.is_at_remote:
        remote = replace(remote, credentials=f"{forge.token_user}:{quote(token, safe='')}")
    if base and not remote.has_branch(base, processes):
        raise Conflict(
            f"A pull request goes to a branch, and {remote.url} has no branch {base}. Nothing was "
            "pushed. Name one as its base."
        )
    source = ProjectSource(plan.project, BaseCommit(plan.base_revision, "", False, []), processes)
    source.push(source.commit_all(plan.commits), remote, plan.request.branch, processes)
    return forge.open(token, plan.request), True


def _destination(project: Project, name: str | None) -> tuple[Remote, str | None]:
    """Return where to push, and the branch that the project follows there."""
    if remote := remote_of(project):
        return remote, remote.named_branch
    folder = folder_of(project)
    if not (checkout := find_checkout(folder)):
        raise Conflict(f"{folder} is not in a git commit, so it can have no pull request.")
    return upstream_of(checkout.top, name)


def _evidence(improvement: Improvement) -> list[str]:
    review = improvement.review.summary if improvement.review else None
    guardrails = improvement.repair.guardrails if improvement.repair else []
    texts = [improvement.reason, *(it.detail for it in guardrails)]
    return [*texts, *([review] if review and review not in improvement.reason else [])]


def _body(session: Session, improvement: Improvement, redact: Callable[[str], str]) -> str:
    """Return the description. It has counts and means, and nothing of any case."""
    summary = improvement.attempt.summary.rstrip(".")
    change = " ".join([f"{summary[:1].upper()}{summary[1:]}.", *motive(session, improvement)])
    evidence = "\n".join(
        f"- {as_markdown_text(sentence)}"
        for text in _evidence(improvement)
        for sentence in _BETWEEN_SENTENCES.split(redact(without_marks(text)))
    )
    table = _table(improvement.holdout) if improvement.holdout else None
    footer = (
        f"Ratchet tested {improvement.revision} on top of {improvement.attempt.base_revision}. "
        f"Nothing is known yet of its effect in production. Its record is `{improvement.id}`."
    )
    parts = ["## Change", as_markdown_text(redact(change)), "## Evidence", evidence, table, footer]
    return "\n\n".join(filter(None, parts))


def _table(holdout: HoldoutResult) -> str:
    goal = GOALS[holdout.goal]

    def row(name: str, found: Interval | None, show: Callable[[float], str] = goal.show) -> str:
        shown = [show(it) for it in (found.estimate, found.low, found.high)] if found else []
        return "| {} | {} | {} to {} |".format(name, *shown) if shown else ""

    gain, show_gain = ("Saved", goal.show) if goal.is_amount else ("Gain in points", _points)
    measure = goal.noun.removeprefix("the ").capitalize()
    rows = [
        f"| Holdout, {holdout.cases} cases | {measure} | 95% interval |",
        "|---|---|---|",
        row("Before", holdout.baseline_interval),
        row("After", holdout.candidate_interval),
        row(f"{gain} (won {holdout.won}, lost {holdout.lost})", holdout.gain, show_gain),
    ]
    return "\n".join(filter(None, rows))


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"
