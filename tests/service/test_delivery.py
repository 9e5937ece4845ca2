"""Selection, delivery as a branch, and activity."""

import shutil

import pytest

from app.core.database import transaction
from app.core.errors import Conflict, InvalidInput
from app.domain.changes.models import Attempt, AttemptStatus
from app.domain.tasks import lifecycle
from app.operations.activity import list_activity
from app.operations.improvements import create_branch, select_improvement
from tests.support.improvements import FILES, improvement_of
from tests.support.in_process import held_task, new_agent, perform, stored
from tests.support.projects import commit_all, git, write_files

pytestmark = pytest.mark.usefixtures("database")


def deliver(improvement, name=None):
    perform(select_improvement, improvement_id=improvement.id)
    return perform(create_branch, {"name": name}, improvement_id=improvement.id)["branch"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def agent(folder):
    commit_all(write_files(folder, FILES))
    return new_agent(path=str(folder / "app"))


def test_only_a_verified_improvement_is_selected_and_only_a_selected_one_delivered(agent):
    good, bad = improvement_of(agent), improvement_of(agent, verified=False)
    with pytest.raises(Conflict, match=r"Only a verified .* The verdict"):
        perform(select_improvement, improvement_id=bad.id)
    with pytest.raises(Conflict, match="Select it first"):
        perform(create_branch, improvement_id=good.id)

    first = perform(select_improvement, improvement_id=good.id)

    assert (first["selected_by"], first["branch"]) == ("Ada", None)
    assert perform(select_improvement, actor="Bo", improvement_id=good.id) == first


def test_a_branch_has_the_tested_commit_and_nothing_else_changes(agent, folder):
    improvement = improvement_of(agent, summary="It fixes #12 for @ada")
    commit_all(write_files(folder, {"notes.txt": "Later\n", ".gitattributes": "* text=auto\n"}))
    git(write_files(folder, {"notes.txt": "Staged\n"}), "add", "notes.txt")
    write_files(folder, {"app/prompt.txt": "Unsaved\n"})
    for setting in ("apply.whitespace=fix", "core.splitIndex=true", "i18n.commitEncoding=latin1"):
        git(folder, "config", *setting.split("="))
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc"):
        write_files(folder, {f".git/hooks/{hook}": f'#!/bin/sh\ntouch "{folder}/ran"\n'})
        (folder / ".git/hooks" / hook).chmod(0o755)
    before = contents(folder)

    branch = deliver(improvement)

    assert deliver(improvement) == branch
    after = contents(folder)
    assert before.items() <= after.items()
    added = {name for name in after.keys() - before if not name.startswith(".git/objects/")}
    assert added == {f".git/refs/heads/{branch}", f".git/logs/refs/heads/{branch}"}
    assert git(folder, "rev-parse", branch).strip() == improvement.revision
    assert git(folder, "rev-parse", f"{branch}~").strip() == improvement.attempt.base_revision
    assert "It fixes #\u200b12 for @\u200bada" in git(folder, "log", "-1", branch)
    git(folder, "fsck", "--full", "--strict")


def test_a_shallow_linked_checkout_gets_its_branch(folder, tmp_path):
    for notes in ("One\n", "Two\n"):
        commit_all(write_files(folder, {**FILES, "notes.txt": notes}))
    git(tmp_path, "clone", "-q", "--depth=1", folder.as_uri(), "clone")
    git(tmp_path / "clone", "worktree", "add", "-q", "../linked")
    improvement = improvement_of(new_agent(path=str(tmp_path / "linked" / "app")))

    branch = deliver(improvement, "try/é")

    assert git(tmp_path / "clone", "show", f"{branch}:app/prompt.txt") == "New  \n"


def test_no_branch_is_moved_and_no_name_is_taken_for_an_option(agent, folder):
    improvement = improvement_of(agent)
    git(folder, "branch", "taken")
    git(folder, "checkout", "-q", "taken")
    git(folder, "worktree", "add", "-q", "--detach", "../linked")
    git(folder.parent / "linked", "checkout", "-q", "--orphan", "unborn")
    refs = git(folder, "show-ref")
    for name in ("taken", "unborn", "taken/below"):
        with pytest.raises(Conflict, match="another name"):
            deliver(improvement, name)
    for name in ("--force", "HEAD", "@", "@{-1}", "a b", "../x", "x.lock"):
        with pytest.raises(InvalidInput, match="does not allow"):
            deliver(improvement, name)
    assert git(folder, "show-ref") == refs


def test_where_there_can_be_no_branch_the_answer_names_the_patch(agent, folder, tmp_path):
    from_url = improvement_of(new_agent(git_url=folder.as_uri()), change={"notes.txt": b"New\n"})
    no_git = improvement_of(new_agent(path=str(write_files(tmp_path / "plain", FILES) / "app")))
    rewritten = improvement_of(agent)
    shutil.rmtree(folder / ".git")
    commit_all(write_files(folder, {"notes.txt": "Another history\n"}))

    for improvement, why in (
        (from_url, "is from a URL"),
        (no_git, "not in a git commit"),
        (rewritten, "no longer in"),
    ):
        with pytest.raises(Conflict, match=f"{why}.* patch"):
            deliver(improvement)


def test_activity_has_every_attempt_and_why_each_task_ended(agent):
    improvement = improvement_of(agent)
    task_id = improvement.attempt.task_id
    refusal = {"status": AttemptStatus.REFUSED, "reason": "It lost {name}.", "base_revision": "a"}
    stored(Attempt(task_id=task_id, number=1, proposer="reflection", summary="Short", **refusal))
    with transaction() as session:
        lifecycle.cancel_task(session, task_id, "Ada")
    running = held_task({"agent_id": str(agent.id)})
    held_task({"agent_id": str(new_agent().id)})

    first = perform(list_activity, {"limit": 1}, agent_id=agent.id)
    second = perform(list_activity, {"cursor": first["next_cursor"]}, agent_id=agent.id)

    assert [(task["id"], task["ending"]) for task in first["items"]] == [(str(running.id), None)]
    [task] = second["items"]
    assert (task["state"], task["goal"], "Ada" in task["ending"]) == ("cancelled", "quality", True)
    assert [(each["reason"], each["verdict"]) for each in task["attempts"]] == [
        ("It lost {name}.", None),
        ("It led on validation.", "The verdict."),
    ]
    assert perform(list_activity, {"kind": "fix"}, agent_id=agent.id)["items"] == []
