"""A stand-in for GitHub and GitLab: real git over HTTP, and the routes for pull requests."""

import os
import subprocess
from functools import partial

from flask import Flask, abort, redirect, request

from tests.support.loopback import LoopbackServer
from tests.support.projects import git

TOKEN = "forge-token-0123456789"
_REPOSITORY = {
    "default_branch": "trunk",
    "full_name": "team/shop",
    "path_with_namespace": "team/shop",
}


class FakeForge(LoopbackServer):
    def __init__(self, root):
        self.repository = root / "team" / "shop.git"
        self.repository.mkdir(parents=True)
        git(self.repository, "init", "-q", "--bare")
        git(self.repository, "config", "http.receivepack", "true")
        self.requests, self.loses_a_reply, self._root = [], False, root
        self.has_drafts = True
        app = Flask(__name__)
        both = {"methods": ["GET", "POST"]}
        app.add_url_rule("/team/shop.git/<path:rest>", "git", self._git, **both)
        app.add_url_rule("/api/v3/repos/team/shop/pulls", "github", self._github, **both)
        # Flask has decoded the %2F of the project's path.
        app.add_url_rule("/api/v4/projects/team/shop/merge_requests", "lab", self._gitlab, **both)
        for path in ("/api/v3/repos/team/shop", "/api/v4/projects/team/shop"):
            app.add_url_rule(path, path, lambda: _REPOSITORY)
            former = path.replace("team/shop", "old/store")
            app.add_url_rule(former, former, partial(redirect, path, 301))
        self.serve(app)
        self.git_url = f"{self.url}/team/shop.git"

    def publish(self, folder):
        git(folder, "remote", "add", "origin", self.git_url)
        git(folder, "push", "-q", str(self.repository), "HEAD:refs/heads/trunk")
        git(self.repository, "symbolic-ref", "HEAD", "refs/heads/trunk")

    def _github(self):
        branch = request.args.get("head", "").removeprefix("team:")
        return self._pulls(branch, "head", "html_url")

    def _gitlab(self):
        assert "team%2Fshop" in request.environ["RAW_URI"]
        return self._pulls(request.args.get("source_branch"), "source_branch", "web_url")

    def _pulls(self, wanted, branch, address):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return {"message": "Bad credentials"}, 401
        if request.method == "GET":
            return [each for each in self.requests if each[branch] == wanted]
        if request.json.get("draft") and not self.has_drafts:
            refusal = {"message": "Draft pull requests are not supported in this repository."}
            return {"message": "Validation Failed", "errors": [refusal]}, 422
        git(self.repository, "rev-parse", "--verify", request.json[branch])
        self.requests.append({**request.json, address: f"{self.url}/pull/{len(self.requests) + 1}"})
        if self.loses_a_reply:
            self.loses_a_reply = False
            abort(502)
        return self.requests[-1], 201

    def _git(self, rest):
        is_push = "receive-pack" in request.full_path
        if is_push and not (request.authorization and request.authorization.password == TOKEN):
            return "", 401, {"WWW-Authenticate": 'Basic realm="git"'}
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string.decode(),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type or "",
        }
        reply = subprocess.check_output(["git", "http-backend"], input=request.data, env=variables)
        head, _, body = reply.partition(b"\r\n\r\n")
        return body, [line.split(": ", 1) for line in head.decode().splitlines()]
