"""Someone who types a page's commands into bash, in the repository of a scripted agent.

Every service that a page names is replaced by the shared stack or by a local fake.
"""

import json
import re
import shlex
import subprocess
from functools import cached_property

from tests.docs.pages import ROOT
from tests.support.assessing import run, trace_id
from tests.support.fake_providers.langsmith import FakeLangSmith
from tests.support.fake_providers.server import KEY, PROJECT, runs
from tests.support.fake_receivers import FakeReceivers
from tests.support.projects import RULES, commit_all, fruit_project, git, write_files
from tests.support.repairs import TOOLS, ScriptedFixer
from tests.support.rows.stats import insert_alert
from tests.support.traces import push


class Reader:
    def __init__(self, install, page, folder, model, programs, cleanup):
        self.install, self.folder, self._model, self._cleanup = install, folder, model, cleanup
        self._page, self._state = page, folder.with_name("shell")
        self._state.touch()
        self._copied = {}
        # The stack is shared, so names must differ from those of other pages and tests.
        self.name = f"helpdesk-{page.name}"
        self._origin = folder.with_name(f"storefront-{page.name}.git")
        self._stand_ins = {
            r"http://127\.0\.0\.1:8321|https://ratchet\.example\.com": install.state["url"],
            r"https://git\.example\.com/team/storefront\.git": self._origin.as_uri(),
            r"storefront(?!-)": self._origin.stem,
            r"\bhelpdesk\b": self.name,
            r"\brouter\b": f"router-{page.name}",
            r"(local|ollama):\S+": "openai:scripted",
            r"--source-project support": f"--source-project {PROJECT}",
            # Its project is not the only one here.
            r"prompts push": "prompts push --project .",
        }
        self._variables = {
            **install.env,
            "PATH": f"{programs}:{install.env['PATH']}",
            "NO_PROXY": "*",
            "BROWSER": "true",
            "RATCHET_MODEL": "openai:scripted",
            "RATCHET_MODEL_URL": model.url,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "a-key-for-the-scripted-server",
            "ANTHROPIC_API_KEY": "a-key-for-the-scripted-server",
        }
        self._make_project()
        getattr(self, f"_before_{page.name.replace('-', '_')}", lambda: None)()

    def type(self, command):
        """Variables and functions last from one command to the next."""
        command = self._localised(command)
        for address in re.findall(r"\w+://[^\s/]*", command):
            assert address in (self.install.state["url"], "file://"), f"{address} needs a stand-in"
        for name in re.findall(r"\$(\w+)", command):
            if name in self._placeholders and name not in self._copied:
                self._copied[name] = self._placeholders[name]()
        placeholders = [f"{name}={shlex.quote(value)}" for name, value in self._copied.items()]
        state = shlex.quote(str(self._state))
        script = [f"source {state}", *placeholders, "set -aeu -o pipefail", command]
        finished = subprocess.run(
            ["bash", "-c", "\n".join([*script, f"{{ export -p; declare -f; }} > {state}"])],
            cwd=self.folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self._wait_for_task(finished.stdout)
        return finished

    @cached_property
    def agent(self):
        return self.install.agent(self.folder)

    @property
    def _placeholders(self):
        """What a reader would copy from an earlier command's output."""
        agent, project = "/api/agents/{id}", "/api/projects/{project_id}"
        key = {"name": self.name, "scope": "read"}
        return {
            "LOOP_KEY": lambda: self.install.api.headers["X-Loop-Key"],
            "PROJECT": lambda: self.agent["project_id"],
            "AGENT": lambda: self.agent["id"],
            "TASK": lambda: self._task["id"],
            "TRACE": lambda: trace_id(1),
            "ALERT": lambda: insert_alert(self.install),
            "DATASET": lambda: self._first(f"{project}/datasets"),
            "ISSUE": lambda: self._first(f"{project}/issues"),
            "LESSON": lambda: self._first(f"{project}/lessons"),
            "IMPROVEMENT": lambda: self._verified(self._listed(f"{agent}/improvements")),
            "PROPOSAL": lambda: self._first("/api/proposals", agent=self._localised("router")),
            "KEY_ID": lambda: self.install.post("/api/keys", key)["id"],
        }

    def _verified(self, improvements):
        found = next(each["id"] for each in improvements if each["verified"])
        # The command line lists short ids.
        return found if self._page.name == "api" else found[:8]

    def _listed(self, route, **query):
        return self.install.get(route.format(**self.agent), **query)["items"]

    def _first(self, route, **query):
        return self._listed(route, **query)[0]["id"]

    def _localised(self, text):
        for pattern, stand_in in self._stand_ins.items():
            text = re.sub(pattern, stand_in, text)
        return text

    def _wait_for_task(self, reply):
        if reply.startswith("{") and {"kind", "spent"} <= json.loads(reply).keys():
            self._task = self.install.finish(json.loads(reply))
            assert self._task["state"] == "succeeded", self._task

    def _make_project(self):
        fruit_project(self.folder, cases=60, config='owns = ["tools.py"]\n', commit=False)
        toml = (self.folder / "ratchet.toml").read_text().replace("fruit", self.name)
        write_files(self.folder, {"ratchet.toml": toml, "tools.py": TOOLS})
        commit_all(self.folder)
        for name, value in {"user.name": "Test", "user.email": "test@example.com"}.items():
            git(self.folder, "config", name, value)
        git(self.folder, "config", "commit.gpgsign", "false")

    def _push_traces(self):
        resource = {"service.name": self.name, "deployment.environment.name": "production"}
        spans = [*run(1, error="order 17 not found"), *run(2, text="Where is my parcel?")]
        push(self.install.api, self.agent["project_id"], *spans, resource=resource)
        self.install.post(
            f"/api/agents/{self.agent['id']}/edit", {"selector": {"service": self.name}}
        )

    def _go(self):
        self._task = self.install.finish(
            self.install.post(f"/api/agents/{self.agent['id']}/go", {"goal": "quality"})
        )

    def _publish(self):
        git(self.folder, "branch", "-M", "main")
        git(self.folder, "clone", "-q", "--bare", ".", str(self._origin))
        git(self.folder, "remote", "add", "origin", str(self._origin))
        git(self.folder, "fetch", "-q", "origin")

    # What each page takes for granted.

    _before_traces = _before_cases = _before_assessment = _before_production = _push_traces
    _before_improvements = _before_memory = _before_rollouts = _go

    def _before_detection(self):
        self._publish()
        assert self.agent

    def _before_fix(self):
        ScriptedFixer(self._model)

    def _before_ci(self):
        commit_all(write_files(self.folder, {"prompt.txt": RULES}))
        self._publish()
        assert self.type("ratchet eval --freeze-from HEAD").returncode == 0
        self.install.post("/api/projects", {"git_url": self._origin.as_uri()})
        assert self.type("ratchet agents detect storefront").returncode == 0

    def _before_trace_files(self):
        (table,) = self._page.blocks("csv")
        write_files(self.folder, {"runs.csv": table})
        assert self.agent

    def _before_connections(self):
        provider = FakeLangSmith(runs(3))
        self._cleanup.callback(provider.close)
        self._variables |= {"LANGSMITH_ENDPOINT": provider.url, "LANGSMITH_API_KEY": KEY}
        assert self.agent

    def _before_notifications(self):
        self._variables |= self._cleanup.enter_context(FakeReceivers()).environment("slack")

    def _before_approval_loop(self):
        for example in ROOT.glob("docs/examples/router_*"):
            name = str(example.relative_to(ROOT))
            write_files(self.folder, {name: self._localised(example.read_text())})
        self._model.replies("<prompt>Answer billing, technical or shipping: {ticket}</prompt>")
        assert self.agent
