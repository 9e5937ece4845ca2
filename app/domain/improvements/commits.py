"""The commits in which an improvement is delivered: the change, and if wanted a repair's test."""

import textwrap
from collections.abc import Callable
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict
from app.core.offers import without_marks
from app.core.text import mask, one_line, shorten
from app.domain.agents import Agent
from app.domain.datasets import customer_words
from app.domain.evaluation import Evaluator
from app.domain.improvements.basis import as_of_a_commit
from app.domain.improvements.models import Improvement, ImprovementCommit
from app.domain.issues import DIAGNOSIS, Issue
from app.domain.projects import ProjectSource
from app.domain.regressions import RegressionCheck, as_test
from app.domain.secrets import NO_CUSTOMER_WORDS, CustomerWords, known_secrets, masker_for
from app.integrations.forges import without_references
from app.integrations.git import NewCommit

_WIDTH = 72
# The message is part of the tested revision, so it must be true before those reviews and after.
_AWAITS_REVIEWS = "Not verified until blind reviews confirm it, and delivered only once they have"
_SUBJECTS = {
    "quality": "Improve the answers of {}",
    "reliability": "Make {} fail less often",
    "latency": "Make {} answer faster",
    "cost": "Lower the cost of {}",
    "custom": "Raise the custom score of {}",
}


def add_commit(session: Session, improvement: Improvement, source: ProjectSource) -> None:
    """Give a stored improvement its commit: the tested files, with a message and today's date."""
    agent, attempt = Agent.get(session, improvement.agent_id), improvement.attempt
    if not attempt.patch:
        return
    redact = redactor(session, agent.project_id, protected_words(session, improvement))

    def shown(text: str) -> str:
        return without_references(one_line(redact(without_marks(text))))

    subject = (
        f"Fix {agent.name}: {improvement.repair.title}"
        if improvement.repair
        else _SUBJECTS[improvement.goal].format(agent.name)
    )
    outcome = "Verified" if improvement.verified else "Not verified"
    if improvement.review and not improvement.verified:
        outcome = _AWAITS_REVIEWS
    paragraphs = [
        " ".join([f"The change: {attempt.summary.rstrip('.')}.", *motive(session, improvement)]),
        f"{outcome}. {as_of_a_commit(improvement.reason)}",
    ]
    message = "\n\n".join(
        [
            shorten(shown(subject), _WIDTH),
            *(textwrap.fill(shown(each), _WIDTH) for each in paragraphs),
            f"Ratchet-Improvement: {improvement.id}",
        ]
    )
    commit = NewCommit(attempt.patch, message, int(clock.now().timestamp()))
    revision = source.commit_all([commit])
    improvement.commit = ImprovementCommit(revision, message, commit.time, source.base.prefix)


def motive(session: Session, improvement: Improvement) -> list[str]:
    """Return a sentence on the issue that an improvement started from, if there is one."""
    if improvement.issue_id is None:
        return []
    issue = Issue.get(session, improvement.issue_id)
    # After the colon, a rule's title has an error's text from some trace.
    title = issue.title if issue.kind == DIAGNOSIS else issue.title.partition(": ")[0]
    share = round(100 * issue.size.share) if issue.size else 0
    seen = f", which showed in about {share}% of the assessed traces" if share else ""
    return [f'It is meant for the issue "{title}"{seen}.']


def commits_of(session: Session, improvement: Improvement, with_test: bool) -> list[NewCommit]:
    """Return the commits that go on top of the improvement's base. Any machine makes the same."""
    patch, stored = improvement.attempt.patch, improvement.commit
    if not patch:
        raise Conflict("This improvement changes no file, so there is nothing to deliver.")
    change = NewCommit(patch, stored.message, stored.time) if stored else NewCommit(patch)
    if not with_test:
        return [change]
    if not (improvement.repair and stored):
        raise Conflict(
            "Only a repair that Fix made with this version of Ratchet comes with a test."
        )
    name, code = as_test(RegressionCheck.get(session, improvement.repair.check_id))
    if protected_words(session, improvement).are_quoted(code):
        raise Conflict(
            "The test holds a customer's words from a trace. Take the change without it, or allow "
            "this agent to quote customers."
        )
    project_id = Agent.get(session, improvement.agent_id).project_id
    test = _adding(stored.prefix + name, mask(code, known_secrets(session, project_id)))
    return [change, NewCommit(test, f"Add a regression test\n\nIt is in {name}.", stored.time)]


def protected_words(session: Session, improvement: Improvement) -> CustomerWords:
    """Return the customers' words that must not leave Ratchet with this improvement."""
    agent, attempt = Agent.get(session, improvement.agent_id), improvement.attempt
    if agent.may_quote_customers:
        return NO_CUSTOMER_WORDS
    traces = improvement.repair.trace_ids if improvement.repair else ()
    evaluator_id = attempt.evaluator_id
    dataset_id = Evaluator.get(session, evaluator_id).dataset_id if evaluator_id else None
    return customer_words(session, agent.project_id, dataset_id, traces)


def redactor(session: Session, project_id: UUID, words: CustomerWords) -> Callable[[str], str]:
    """Return a function that takes secrets and customers' words out of a text."""
    masker = masker_for(session, project_id)
    return lambda text: words.redact(masker(text))


def _adding(path: str, text: str) -> bytes:
    """Return a patch that adds a file."""
    lines = text.removesuffix("\n").split("\n")
    quoted = path.replace("\\", "\\\\").replace('"', '\\"')
    head = [
        f'diff --git "a/{quoted}" "b/{quoted}"',
        "new file mode 100644",
        "--- /dev/null",
        f'+++ "b/{quoted}"',
        f"@@ -0,0 +1,{len(lines)} @@",
    ]
    return "\n".join([*head, *(f"+{line}" for line in lines), ""]).encode()
