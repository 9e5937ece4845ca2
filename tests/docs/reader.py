"""Someone who types a page's commands into bash, in the repository of a scripted agent.

Every service that a page names is replaced by the shared stack or by a local fake.
"""

import json
import re
import shlex
import shutil
import subprocess
from functools import cached_property

from tests.docs.pages import ROOT
from tests.support.assessing import run, trace_id
from tests.support.fake_providers.langsmith import FakeLangSmith
from tests.support.fake_providers.server import KEY, PROJECT, runs
from tests.support.fake_receivers import FakeReceivers
from tests.support.projects import commit_all, fruit_project, git, write_files
from tests.support.repairs import TOOLS, ScriptedFixer
from tests.support.rows.stats import insert_alert
from tests.support.traces import push

_KEY = "a-key-for-the-scripted-server"
# About the fewest with which Go verifies a change.
_CASES = 40


class Reader:
    def __init__(self, install, page, folder, model, programs, cleanup):
        self.install, self.folder, self._model, self._cleanup = install, folder, model, cleanup
        self._page, self._state = page, folder.with_name("shell")
        self._state.touch()
        self._copied, self._project = {}, folder
        # The stack is shared, so names must differ from those of other pages and tests.
        self.name = f"helpdesk-{page.name}"
        self._origin = folder.with_name(f"storefront-{page.name}.git")
        self._stand_ins = {
            r"\.venv/bin/ratchet": "ratchet",
            r"path/to/your-agent": ".",
            r"~/bike_shop": shlex.quote(str(folder.with_name("bike_shop"))),
            r"http://127\.0\.0\.1:8321|https://ratchet\.example\.com": install.state["url"],
            r"https://git\.example\.com/team/storefront\.git": self._origin.as_uri(),
            r"storefront(?!-)": self._origin.stem,
            r"\bhelpdesk\b": self.name,
            r"\brouter\b": f"router-{page.name}",
            r"(local|ollama):\S+": "openai:scripted",
            r"sk-(ant-)?\.\.\.": _KEY,
            r"--source-project support": f"--source-project {PROJECT}",
            # Its project is not the only one here.
            r"prompts push": "prompts push --project .",
        }
        self._variables = {
            **install.env,
            "PATH": f"{programs}:{install.env['PATH']}",
            "NO_PROXY": "*",
            "BROWSER": "true",
            "GIT_CONFIG_GLOBAL": str(_git_settings(folder.with_name("gitconfig"))),
            "RATCHET_MODEL": "openai:scripted",
            "RATCHET_MODEL_URL": model.url,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": _KEY,
            "ANTHROPIC_API_KEY": _KEY,
        }
        self._make_project()
        getattr(self, f"_before_{page.name.replace('-', '_')}", lambda: None)()

    def type(self, command):
        """Variables, functions and the current folder last from one command to the next."""
        command = self._localised(command)
        for address in re.findall(r"\w+://[^\s/]*", command):
            assert address in (self.install.state["url"], "file://"), f"{address} needs a stand-in"
        for name in re.findall(r"\$(\w+)", command):
            if name in self._placeholders and name not in self._copied:
                self._copied[name] = self._placeholders[name]()
        placeholders = [f"{name}={shlex.quote(value)}" for name, value in self._copied.items()]
        state = shlex.quote(str(self._state))
        script = [f"source {state}", *placeholders, "set -aeu -o pipefail", command]
        remember = f"""{{ export -p; declare -f; printf 'cd %q' "$PWD"; }} > {state}"""
        finished = subprocess.run(
            ["bash", "-c", "\n".join([*script, remember])],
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
        return self.install.agent(self._project)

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
        fruit_project(self.folder, cases=_CASES, config='owns = ["tools.py"]\n', commit=False)
        toml = (self.folder / "ratchet.toml").read_text().replace("fruit", self.name)
        write_files(self.folder, {"ratchet.toml": toml, "tools.py": TOOLS})
        commit_all(self.folder)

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

    _before_prepare_cases = _push_traces

    def _before_first_agent(self):
        """A quick agent takes the bike shop's place. test_systems.py runs Go on the real one."""
        example = self.folder / "docs" / "examples" / "bike_shop"
        shutil.copytree(self.folder, example, ignore=shutil.ignore_patterns(".git"))
        self._project = self.folder.with_name("bike_shop")

    def _before_check_a_judge(self):
        assert self.agent

    def _before_fix_issues(self):
        self._push_traces()
        ScriptedFixer(self._model)

    def _before_ship_a_change(self):
        """The page takes the change, and pushes it before it scores it."""
        self._go()
        self._publish()
        hook = self.folder / ".git" / "hooks" / "post-commit"
        write_files(hook.parent, {hook.name: "#!/bin/sh\ngit push -q origin main\n"})
        hook.chmod(0o755)

    def _before_traces(self):
        self._push_traces()
        (table,) = self._page.blocks("csv")
        write_files(self.folder, {"runs.csv": table})

    def _before_send_traces(self):
        self._before_traces()
        provider = FakeLangSmith(runs(3))
        self._cleanup.callback(provider.close)
        self._variables |= {"LANGSMITH_ENDPOINT": provider.url, "LANGSMITH_API_KEY": KEY}

    def _before_monitor_production(self):
        self._push_traces()
        self._variables |= self._cleanup.enter_context(FakeReceivers()).environment("slack")

    def _before_approval_loop(self):
        for example in ROOT.glob("docs/examples/router_*"):
            name = str(example.relative_to(ROOT))
            write_files(self.folder, {name: self._localised(example.read_text())})
        self._model.replies("<prompt>Answer billing, technical or shipping: {ticket}</prompt>")
        assert self.agent


def _git_settings(path):
    """The reader has a name in git, and none of the developer's own settings."""
    path.write_text("[user]\nname = Test\nemail = test@example.com\n")
    return path
