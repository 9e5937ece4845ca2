"""From 1,000 traces and no case file to a pull request, and to a gain in production.

Every model, the person who reviews and the forge are scripted. It shows that the parts fit.
"""

import json
import re
import shlex
from datetime import timedelta

import pytest

from app.core import clock
from tests.support.assessing import Assessed
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.fake_forge import TOKEN, FakeForge
from tests.support.projects import commit_all, git, write_files
from tests.support.shop_support import (
    CRITERION,
    CURE,
    Customer,
    ShopScript,
    push_sessions,
    shop_project,
)

# Half of them hit the weakness. A fifth take two turns, and each turn is a trace.
CUSTOMERS = [number for number in range(10_001, 11_668) if number % 4 < 2]
LATER_CUSTOMERS = [number for number in range(20_000, 20_500) if number % 4 < 2]


@pytest.fixture
def forge(tmp_path):
    with FakeForge(tmp_path / "forge") as fake:
        yield fake


@pytest.mark.timeout(900)
def test_from_traces_to_a_pull_request_and_a_gain_in_production(ratchet, folder, model, forge):
    owner = Owner(ratchet, folder, model, forge)
    owner.finds_the_issue()
    owner.runs_go()
    owner.reviews_blind()
    owner.opens_a_pull_request()
    owner.merges_and_deploys()
    owner.sees_the_gain_in_production()


class Owner:
    """The shop's owner, who takes each step with the command that the manual gives."""

    def __init__(self, ratchet, folder, model, forge):
        self.ratchet, self.folder, self.model, self.forge = ratchet, folder, model, forge
        model.script, model.usage = ShopScript(), (100, 10)
        forge.publish(shop_project(folder))
        self.agent = ratchet.agent(folder)["id"]
        self.project = Assessed(ratchet, folder)
        # The shared stack's clock cannot move, so the deployment is dated back.
        self.deployed_at = clock.now() - timedelta(days=6.5)
        self.command("agents", "edit", self.agent, "--service", "shop", *self.in_project)

    @property
    def in_project(self):
        return "--project", self.project.id

    @property
    def improvement(self):
        return self.ratchet.get(f"/api/improvements/{self.improvement_id}")

    def command(self, *arguments, **variables):
        brain = {"RATCHET_MODEL": "openai:scripted", "RATCHET_MODEL_URL": self.model.url}
        return Commands(self.ratchet).output(*arguments, **brain, **variables)

    def newest_task(self, kind):
        tasks = self.ratchet.items("/api/tasks", kind=kind)
        return next((it for it in tasks if it["subject"]["project_id"] == self.project.id), None)

    def serves(self, customers, *during):
        """Send traces of the commit that is checked out."""
        resource = {
            "service.name": "shop",
            "deployment.environment.name": "production",
            "vcs.ref.head.revision": git(self.folder, "rev-parse", "HEAD").strip(),
        }
        prompt = (self.folder / "prompt.txt").read_text()
        push_sessions(self.ratchet, self.project.id, customers, prompt, during, resource)

    def finds_the_issue(self):
        self.serves(CUSTOMERS, self.deployed_at - timedelta(weeks=1), self.deployed_at)
        printed = self.command("assess", self.folder, "--since", "2w")
        assert "Assessed 1,000 traces" in printed
        self.issue = self.project.issue("tool_error")
        assert f"ratchet optimize --issue {self.issue['id'][:8]}" in printed
        assert "get_order" in self.issue["title"]
        assert self.issue["size"]["count"] == sum(Customer(n).hits_the_weakness for n in CUSTOMERS)

    def runs_go(self):
        ratchet = self.ratchet
        printed = self.command("optimize", "--issue", self.issue["id"][:8], "--max-calls", 400)
        task = self.newest_task("optimize")
        result = ratchet.task(task)["result"]
        assert (result["outcome"], result["basis"]) == ("verified", "judge"), printed
        assert (result["application_was_run"], result["model_labelled"]) == (True, 0)
        assert CRITERION in result["drafted"]["parts"]["scorer"]
        assert all(self.issue["title"] in it for it in self.model.script.brain_requests[:2])
        parts = {it["part"]: (it["baseline"], it["candidate"]) for it in result["holdout"]["parts"]}
        assert parts == {"issue": (0, 1), "ordinary": (1, 1)}
        assert "not the gain on all traffic" in result["reason"]
        assert any("quotes a customer" in attempt["reason"] for attempt in ratchet.attempts(task))
        self.improvement_id = result["improvement_id"]
        assert f"ratchet improvements review {self.improvement_id[:8]}" in printed
        issue_page = Visitor(ratchet).visit(f"/issues/{self.issue['id']}")
        assert f"/improvements/{self.improvement_id}" in issue_page.links
        self.cases = ratchet.items(f"/api/datasets/{result['dataset_id']}/cases", limit=1000)

    def reviews_blind(self):
        review = f"/api/improvements/{self.improvement_id}/review"
        self.ratchet.post(review)
        for _ in range(30):
            pair = self.ratchet.get(f"{review}/next")["pair"]
            (better,) = (it for it in ("left", "right") if "Error" not in json.dumps(pair[it]))
            self.ratchet.post(f"{review}/choices", {"number": pair["number"], "better": better})
        found = self.improvement
        assert (found["review"]["outcome"], found["basis"]) == ("confirmed", "checked_judge")

    def opens_a_pull_request(self):
        short, forge = self.improvement_id[:8], self.forge
        assert "improvements pull-request" in self.command("improvements", "select", short)
        asking = ("improvements", "pull-request", short, "--provider", "github")
        preview = self.command(*asking, "--dry-run")
        assert forge.requests == []
        assert f"{forge.url}/pull/1" in self.command(*asking, GITHUB_TOKEN=TOKEN)

        (opened,) = forge.requests
        assert (opened["draft"], opened["base"]) == (True, "trunk")
        assert opened["body"].split() == preview.partition("\n")[2].split()
        assert 'the issue "The tool get_order fails", which showed in about 42%' in opened["body"]
        for evidence in ("30 blind reviews confirm", "ordinary runs", "| Before |", "| After |"):
            assert evidence in opened["body"]
        self.branch = opened["head"]
        commit = git(forge.repository, "show", "--format=%B", self.branch)
        assert f"\n+{CURE}\n" in commit
        public = " ".join([opened["title"], opened["body"], commit]).split()
        public = " ".join([*public, json.dumps(self.project.all("lessons"))])
        # A time's microseconds and a p-value's digits follow a point.
        number = r"\bA\d{5}|(?<!\d\.)\b7\d{5}\b"
        assert not re.search(number, public), "An order's or a customer's number"
        said = {" ".join(it) for case in self.cases for it in _runs_of_words(str(case["input"]))}
        assert "left your warehouse yet," in said
        assert [each for each in said if each in public] == []

    def merges_and_deploys(self):
        folder = self.folder
        commit_all(write_files(folder, {"README.md": "Written meanwhile.\n"}))
        git(folder, "fetch", "-q", str(self.forge.repository), self.branch)
        git(folder, "merge", "--squash", "FETCH_HEAD")
        commit_all(folder)
        release = ("--release", "2", "--revision", git(folder, "rev-parse", "HEAD").strip())
        release += ("--at", self.deployed_at.isoformat(), "--improvement", self.improvement_id)
        printed = self.command("deployments", "record", *release, *self.in_project)
        assert "holds the tested patch among other changes" in " ".join(printed.split())
        self.serves(LATER_CUSTOMERS, self.deployed_at, clock.now())

    def sees_the_gain_in_production(self):
        ratchet = self.ratchet
        added = self.command("monitors", "add", *self.in_project, "--no-diagnose", "--json")
        monitor = json.loads(added)["id"]
        self.command("monitors", "pause", monitor)
        rubric_id = self.improvement["review"]["rubric_id"]
        suggested = self.command("monitors", "suggest", monitor).splitlines()
        self.command(*shlex.split(next(it for it in suggested if rubric_id in it))[1:])

        # The judge's sample is random, and now and then the smaller one does not settle it.
        improved = f"by a judge, rubric {rubric_id[:8]}): improved"
        assert any(improved in self.scores(monitor, count) for count in (300, 600))

        (series,) = ratchet.get(f"/api/improvements/{self.improvement_id}/facts")["observed"]
        found = series["latest"]
        assert (found["verdict"], found["current"]["estimate"]) == ("improved", 1)
        assert "holds the tested patch" in " ".join(found["reasons"])
        (judged,) = ratchet.items(f"/api/monitors/{monitor}/judged-traces", limit=1)
        assert judged["rubric_id"] == rubric_id
        assert "improved" in {lesson["kind"] for lesson in self.project.all("lessons")}

    def scores(self, monitor, count):
        """Have the judge score that many traces in all, and return the monitor's next report."""
        self.command("monitors", "change", monitor, "--scoring-usd", 1, "--scoring-traces", count)
        printed = self.command("monitors", "analyze", monitor)
        scoring = self.ratchet.finish(self.newest_task("score_production"))
        assert f"ratchet tasks show {scoring['id']}" in printed
        assert "knows no price for the model scripted" in scoring["question"]["text"]
        self.command("tasks", "answer", scoring["id"], "1/1")
        return self.command("monitors", "analyze", monitor)


def _runs_of_words(text):
    words = text.split()
    return (words[at : at + 4] for at in range(len(words) - 3))
