"""An improvement's commit, its test, and its pull request at a stand-in for GitHub and GitLab."""

import subprocess
import sys
import time
from uuid import uuid4

import pytest

from app.core.database import transaction
from app.core.errors import Conflict, InvalidInput, Unavailable
from app.core.next_steps import NextStep
from app.domain.improvements.models import Improvement
from app.domain.production.deployments import record_deployment
from app.domain.regressions.checks import NODE, PYTHON
from app.domain.regressions.exporting import as_test
from app.domain.regressions.models import RegressionCheck
from app.domain.tasks import PULL_REQUEST, execute
from app.integrations.forges import PullRequest, as_markdown_text, forge_of
from app.integrations.git import Remote
from app.operations.improvements import create_branch, get_patch, select_improvement
from app.operations.pull_requests import create_pull_request
from app.operations.tasks import get_task
from schemas.verdicts import CheckCounts, RepairEvidence
from tests.support.examples import path_with_node
from tests.support.fake_forge import TOKEN, FakeForge
from tests.support.improvements import FILES, improvement_of
from tests.support.in_process import new_agent, perform, stored
from tests.support.projects import commit_all, git, write_files
from workers.workflows import pull_request

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def forge(tmp_path, folder):
    for notes in ("Older\n", FILES["notes.txt"]):
        commit_all(write_files(folder, {**FILES, "notes.txt": notes}))
    with FakeForge(tmp_path / "forge") as fake:
        fake.publish(folder)
        yield fake


def selected(agent, **options):
    improvement = improvement_of(agent, **options)
    perform(select_improvement, improvement_id=improvement.id)
    return improvement


def ask(improvement, **body):
    task = perform(create_pull_request, {"token": TOKEN, **body}, improvement_id=improvement.id)
    execute(task["id"], PULL_REQUEST, pull_request.run)
    return perform(get_task, task_id=task["id"])


@pytest.mark.parametrize("provider", ["github", "gitlab"])
def test_refusals_lose_nothing_and_retries_open_one_draft(provider, forge, folder):
    where = {"git_url": forge.git_url} if provider == "gitlab" else {"path": str(folder / "app")}
    # Neither the commit nor the description may show the mark.
    reason = f"The {NextStep.READ_LOGS.link('verdict')}."
    improvement = selected(new_agent(**where), change={"prompt.txt": b"New\n"}, reason=reason)
    refused = ask(improvement, provider=provider, token="a-wrong-token")
    assert "refused the token for team/shop" in refused["error"]
    hook = write_files(forge.repository, {"hooks/pre-receive": "#!/bin/sh\necho Frozen; exit 1\n"})
    (hook / "hooks/pre-receive").chmod(0o755)
    assert "Frozen" in ask(improvement, provider=provider)["error"]
    (hook / "hooks/pre-receive").unlink()
    forge.loses_a_reply = True
    assert "answered 502" in ask(improvement, provider=provider)["error"]

    results = [ask(improvement, provider=provider) for _ in range(2)]

    [opened] = forge.requests
    assert {each["result"]["url"] for each in results} == {f"{forge.url}/pull/1"}
    assert opened.get("draft") or opened["title"].startswith("Draft: ")
    assert (opened.get("base") or opened["target_branch"]) == "trunk"
    assert "The verdict." in (opened.get("body") or opened["description"])
    assert TOKEN not in str([refused, results])
    shown = git(forge.repository, "log", "-1", "--format=%H|%at|%B", results[0]["result"]["branch"])
    revision, date, message = shown.split("|")
    assert revision == improvement.revision
    assert abs(time.time() - int(date)) < 3600
    assert message.startswith(
        "Improve the answers of router\n\nThe change: A new prompt.\n\nVerified. The verdict."
    )


@pytest.mark.parametrize("provider", ["github", "gitlab"])
def test_a_moved_repository_is_found_under_its_new_name(provider, forge):
    moved = forge_of(Remote.parse(f"{forge.url}/old/store.git"), provider, None).located(TOKEN)
    address = moved.open(TOKEN, PullRequest("trunk", None, "A title", "A body"))
    assert (moved.repository, moved.find(TOKEN, "trunk")) == ("team/shop", address)


def test_a_tag_is_refused_as_base_and_a_repository_without_drafts_gets_a_title(forge):
    git(forge.repository, "tag", "v1")
    improvement = selected(new_agent(git_url=forge.git_url), change={"notes.txt": b"New\n"})
    assert "has no branch v1" in ask(improvement, provider="github", base="v1")["error"]
    assert git(forge.repository, "branch").split() == ["*", "trunk"]
    forge.has_drafts = False
    assert ask(improvement, provider="github", base="trunk")["state"] == "succeeded"
    assert [each["title"] for each in forge.requests] == ["Draft: Improve the answers of router"]


def test_a_commit_that_the_user_has_not_pushed_is_not_pushed_for_them(forge, folder):
    commit_all(write_files(folder, {"notes.txt": "Private\n"}))
    task = ask(selected(new_agent(path=str(folder / "app"))), provider="github")
    assert "lacks the commit on which this change was tested" in task["error"]
    assert (git(forge.repository, "branch").split(), forge.requests) == (["*", "trunk"], [])


def test_without_a_known_host_a_remote_or_a_token_the_cause_is_named(forge, folder, monkeypatch):
    improvement = selected(new_agent(path=str(folder / "app")))
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InvalidInput, match="name it as the provider"):
        ask(improvement)
    with pytest.raises(Conflict, match=r"no git remote fork .* It has origin"):
        ask(improvement, remote="fork")
    with pytest.raises(InvalidInput, match="secret GITHUB_TOKEN"):
        ask(improvement, provider="github", token=None)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with pytest.raises(InvalidInput, match="sends it no stored token"):
        ask(improvement, provider="github", token=None, api_url="https://other.invalid/api/v3")
    forge.close()
    with pytest.raises(Unavailable, match="no usable answer"):
        forge_of(Remote.parse(forge.git_url), "github", None).find(TOKEN, "x")


@pytest.mark.parametrize(
    ("url", "provider", "api", "repository"),
    [
        ("git@github.com:team/app.git", None, "https://api.github.com", "team/app"),
        ("https://me:pw@gitlab.com/a/b/c", None, "https://gitlab.com/api/v4", "a/b/c"),
        ("ssh://git@code.example:2222/t/app.git", "github", "https://code.example/api/v3", "t/app"),
    ],
)
def test_a_remote_s_url_gives_the_api_and_the_repository(url, provider, api, repository):
    found = forge_of(Remote.parse(url), provider, None)
    assert (found.api_url, found.repository) == (api, repository)


def test_text_in_a_description_mentions_closes_and_commands_nothing():
    shown = as_markdown_text("/merge\n/approve @all fixes #12 <b> [x](y)")
    assert shown == "\\/merge /approve @\u200ball fixes #\u200b12 \\<b\\> \\[x\\](y)"
    shown = as_markdown_text("Closes GH-7 and https://forge.test/a/b/issues/8")
    assert shown == "Closes GH-\u200b7 and https://forge.test/a/b/issues/\u200b8"
    assert as_markdown_text("get_order _a_ b__c") == "get_order \\_a\\_ b\\_\\_c"


CHECKS = {
    PYTHON: "from pathlib import Path\nFAILS = 'New'\n"
    "async def check(it):\n    assert it in Path('prompt.txt').read_text()\n",
    NODE: "import fs from 'node:fs';\nexport const FAILS = 'New';\n"
    "export const check = (it) => fs.readFileSync('prompt.txt', 'utf8').includes(it);\n",
}


def test_a_repair_s_check_is_delivered_as_a_test_that_fails_without_the_repair(forge, folder):
    agent = new_agent(path=str(folder / "app"))
    improvement = selected(agent)
    with pytest.raises(Conflict, match="Only a repair"):
        perform(create_branch, {"with_test": True}, improvement_id=improvement.id)
    given = {"title": "It says New", "command": "", "runs": 1, "trace_ids": [], "failure": ""}
    given |= {"agent_id": agent.id, "task_id": improvement.attempt.task_id, "base_revision": ""}
    check = stored(RegressionCheck(files=PYTHON.files(CHECKS[PYTHON]), **given))
    counts = CheckCounts(3, 3)
    with transaction() as session:
        Improvement.get(session, improvement.id).repair = RepairEvidence(
            check.id, check.title, None, [], counts, counts, None, None, [], True
        )
    name, code = as_test(RegressionCheck(id=uuid4(), files=NODE.files(CHECKS[NODE]), **given))
    write_files(folder / "app", {name: code})

    def passes():
        commands = [[sys.executable, "-m", "pytest", "-q"], ["node", "--test", name]]
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        variables["PATH"] = path_with_node()
        runs = [subprocess.run(it, cwd=folder / "app", env=variables) for it in commands]
        return [each.returncode for each in runs]

    branch = perform(create_branch, {"with_test": True}, improvement_id=improvement.id)["branch"]
    patch = perform(get_patch, {"with_test": True}, improvement_id=improvement.id).content
    subprocess.run(["git", "apply", "--index"], cwd=folder, input=patch, check=True)

    assert git(folder, "diff", "--cached", branch) == ""
    assert git(folder, "rev-parse", f"{branch}~").strip() == improvement.revision
    assert passes() == [0, 0]
    write_files(folder, {"app/prompt.txt": "Old\n"})
    assert passes() == [1, 1]


def test_a_squashed_revision_is_shown_to_hold_the_patch_until_that_is_undone(forge, folder):
    agent = new_agent(path=str(folder / "app"))
    improvement = selected(agent)
    branch = perform(create_branch, improvement_id=improvement.id)["branch"]
    commit_all(write_files(folder, {"notes.txt": "Meanwhile\n"}))
    git(folder, "checkout", "--no-overlay", branch, "--", "app")

    def deployed(files):
        commit_all(write_files(folder, files))
        head = git(folder, "rev-parse", "HEAD").strip()
        with transaction() as session:
            names = {"release": head, "environment": "production", "actor": "Ada"}
            return record_deployment(
                session, agent, revision=head, improvement_id=improvement.id, **names
            )

    squashed, undone = deployed({}), deployed({"app/prompt.txt": "Other\n"})

    assert (squashed.is_tested_revision, squashed.holds_patch) == (False, True)
    assert "holds the tested patch among other changes" in squashed.revision_note
    assert "does not hold the tested patch" in undone.revision_note
