"""Projects from a git URL, against real git over files, HTTP and a stand-in for ssh."""

import base64
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from app.core.errors import InvalidInput
from app.core.processes import Processes
from app.integrations.git.mirror import Mirror
from app.integrations.git.remotes import Remote
from tests.support.projects import commit_all, fruit_project, git, write_files

AGENT = "from agents import Agent\nAgent(name='{}')\n"
TOKEN = "t0k/en$(id)'x"


def commit(folder, name):
    commit_all(write_files(folder, {"a.py": AGENT.format(name)}))
    return git(folder, "rev-parse", "HEAD").strip()


def detected(ratchet, project, action="detect", **body):
    route = f"/api/projects/{project['id']}"
    task = ratchet.finish(ratchet.post(f"{route}/{action}", body))
    assert task["state"] == "succeeded", task["error"]
    (agent,) = ratchet.get(f"{route}/agents")["items"]
    return agent["name"], ratchet.get(route)["revision"]


@pytest.fixture
def private_server(tmp_path):
    """git's own HTTP backend for the repositories in tmp_path, behind a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if (
                self.headers["Authorization"]
                != f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"
            ):
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            variables = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(tmp_path),
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=variables)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_project_follows_its_url_to_a_new_commit_a_tag_and_back(ratchet, folder):
    first = commit(folder, "One")
    git(folder, "tag", "-am", "First", "v1")
    project = ratchet.post("/api/projects", {"git_url": folder.as_uri()})
    assert (project["name"], project["path"]) == ("my project", None)
    assert detected(ratchet, project) == ("One", first)
    second = commit(folder, "Two")
    assert detected(ratchet, project) == ("Two", second)
    assert detected(ratchet, project, "refresh", git_ref="v1") == ("One", first)
    assert ratchet.post("/api/projects", {"git_url": f"{folder.as_uri()}/"})["id"] == project["id"]
    assert detected(ratchet, project, "refresh") == ("One", first)
    assert detected(ratchet, project, "refresh", git_ref=None) == ("Two", second)
    git(folder, "branch", "old/v9")
    missing = ratchet.api.post(f"/api/projects/{project['id']}/refresh", json={"git_ref": "v9"})
    assert "no branch or tag v9" in missing.json()["message"]


def test_a_repository_is_known_by_its_name_to_its_own_imports(ratchet, tmp_path):
    code = "from agents import Agent\nfrom shop.p import P\nAgent(name='A', instructions=P)"
    commit_all(write_files(tmp_path / "shop", {"a.py": code, "p.py": "P = 'Sell the plans.'"}))
    project = ratchet.post("/api/projects", {"git_url": (tmp_path / "shop").as_uri()})
    detected(ratchet, project)
    (agent,) = ratchet.get(f"/api/projects/{project['id']}/agents")["items"]
    assert agent["prompts"][0]["slot"] == "p.py#P"


def test_a_killed_fetch_does_not_stop_the_next(tmp_path):
    revision, mirror = commit(tmp_path / "app", "One"), Mirror(tmp_path / "mirror.git")
    (tmp_path / "mirror.git" / "shallow.lock").touch()
    assert mirror.fetch_remote(Remote.parse(str(tmp_path / "app")), Processes()) == revision


def test_go_works_on_a_project_from_a_url(ratchet, folder):
    project = ratchet.post("/api/projects", {"git_url": fruit_project(folder).as_uri()})
    detected(ratchet, project)
    (agent,) = ratchet.get(f"/api/projects/{project['id']}/agents")["items"]
    task = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/go", {"goal": "quality"}))
    assert task["result"]["outcome"] == "verified", task["error"]


def test_credentials_are_asked_for_in_a_message_and_never_shown(ratchet, tmp_path, private_server):
    revision = commit(tmp_path / "app", "One")
    for login in ("", "me:wrong-token@"):
        refused = ratchet.api.post(
            "/api/projects", json={"git_url": f"http://{login}{private_server}/app"}
        )
        assert refused.status_code == 422
        assert "needs credentials" in refused.text
        assert "wrong-token" not in refused.text
    url = f"http://me:{TOKEN.replace('/', '%2F')}@{private_server}/app"
    project = ratchet.post("/api/projects", {"git_url": url})
    assert project["git_url"] == f"http://{private_server}/app"
    assert detected(ratchet, project) == ("One", revision)
    stored = str(ratchet.sql("SELECT * FROM projects"))
    # Ciphertext could hold any three letters, but no slash or percent sign.
    assert not re.search("t0k[/%]", stored)


@pytest.mark.parametrize("form", ["git@example.test:{}", "ssh://git@example.test:2222{}"])
def test_ssh_runs_without_a_terminal_to_ask_on(tmp_path, monkeypatch, form):
    revision = commit(tmp_path / "app", "One")
    ssh = tmp_path / "ssh"
    ssh.write_text(
        '#!/bin/sh\n(: </dev/tty) 2>/dev/null && exit 9\nfor last; do :; done\neval "$last"\n'
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH", str(ssh))
    monkeypatch.delenv("GIT_SSH_COMMAND", raising=False)
    remote = Remote.parse(form.format(tmp_path / "app"))
    assert Mirror(tmp_path / "mirror.git").fetch_remote(remote, Processes()) == revision


@pytest.mark.parametrize(
    ("url", "ref"),
    [
        ("--upload-pack=touch ran", None),
        ("ext::sh -c touch% ran", None),
        ("fd::3", None),
        ("ssh://-oProxyCommand=touch%20ran/app", None),
        ("-oProxyCommand=x:app", None),
        ("git@host:-x", None),
        ("https://host/app\nx", None),
        ("me:token@host/app", None),
        ("https://me:a%00b@host/app", None),
        ("app; touch ran", None),
        ("file:///app", "--upload-pack=touch ran"),
        ("file:///app", "main:refs/heads/x"),
    ],
)
def test_an_option_or_a_command_is_no_url(url, ref):
    with pytest.raises(InvalidInput, match=r"not a git URL|not the name of a branch"):
        Remote.parse(url, ref)
