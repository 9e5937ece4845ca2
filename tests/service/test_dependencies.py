"""The libraries that an agent runs on. Installs use wheels and packages that the tests make."""

import json
import subprocess
import venv
import zipfile

import pytest

from app.core.errors import InvalidInput
from tests.support.evaluations import Rig
from tests.support.examples import path_with_node
from tests.support.projects import commit_all, write_files

pytestmark = pytest.mark.usefixtures("database")

CALLABLE = 'callable = "bot.agent:answer"'
LOCK = """
[[package]]
name = "bot"
source = { virtual = "bot" }
dependencies = [{ name = "openai" }, { name = "shared" }]
[[package]]
name = "shared"
source = { virtual = "libs/shared" }
[[package]]
name = "openai"
version = "0.1"
source = { registry = "https://index.example" }
"""


def agent(imports, value):
    return f"import {imports}\n\ndef answer(case):\n    return {value}\n"


def write_wheel(folder, name, version):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"__version__ = {version!r}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")


def output_of(rig):
    (rollout,) = rig.run()
    assert rollout.error is None, rollout.log
    return rollout.output


def test_pip_installs_the_locked_version_where_ratchet_s_own_library_differs(folder, monkeypatch):
    files = {
        "uv.lock": LOCK,
        "bot/pyproject.toml": '[project]\nname = "bot"',
        "bot/agent.py": agent("openai, shared", "[openai.__version__, shared.NAME]"),
        "libs/shared/src/shared.py": "NAME = 'shared'",
    }
    write_files(folder, files)
    for version in ("0.1", "0.2"):
        write_wheel(folder, "openai", version)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", "..")

    assert output_of(Rig(folder, CALLABLE, {})) == ["0.1", "shared"]
    assert not list(folder.rglob(".venv"))


def test_an_agent_does_not_run_on_a_python_that_its_manifest_excludes(folder):
    files = {
        "pyproject.toml": '[project]\nname = "bot"\nrequires-python = "<3"',
        "bot/agent.py": agent("sys", "1"),
    }
    with pytest.raises(InvalidInput, match=r"pyproject\.toml: The project needs Python <3"):
        Rig(folder, CALLABLE, files).run()


def test_a_project_in_a_subfolder_gets_its_repository_s_environment_and_its_own_code(folder):
    files = {
        "shop/bot/agent.py": agent("os, shared", '[shared.STATE, os.environ["SHOP"]]'),
        "lib/src/shared.py": "STATE = 'committed'",
        ".gitignore": ".venv\n.env\n",
        ".env": "SHOP=Acme",
    }
    commit_all(write_files(folder, files))
    venv.create(folder / ".venv")
    installed = {
        "shared.py": "STATE = 'installed'",
        "shared-1.dist-info/direct_url.json": json.dumps({"url": (folder / "lib").as_uri()}),
    }
    write_files(next(folder.glob(".venv/lib/*/site-packages")), installed)

    rig = Rig(folder / "shop", f'{CALLABLE}\ncopy = ["../.env"]', {})
    assert output_of(rig) == ["committed", "Acme"]


def test_an_env_file_outside_the_repository_is_not_read(folder):
    write_files(folder.parent, {".env": "KEY=of-another-project"})
    rig = Rig(folder, f'{CALLABLE}\ncopy = ["../.env"]', {"bot/agent.py": agent("os", "1")})
    with pytest.raises(InvalidInput, match="outside the project's repository"):
        rig.run()


def test_the_agent_gets_the_proxy_and_the_url_of_a_granted_key(folder, monkeypatch):
    shell = {
        "HTTP_PROXY": "http://127.0.0.1:9",
        "NO_PROXY": ".shop",
        "GOOGLE_API_KEY": "a-key-for-a-gateway",
        "GOOGLE_GEMINI_BASE_URL": "http://127.0.0.1:9/gemini",
    }
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    seen = f'[all(map(os.getenv, {list(shell)})), urllib.request.proxy_bypass("127.0.0.1")]'
    files = {"bot/agent.py": agent("os, urllib.request", seen)}

    assert output_of(Rig(folder, f'{CALLABLE}\nenv = ["GOOGLE_API_KEY"]', files)) == [True, True]


def test_a_workspace_s_package_comes_from_the_worktree(folder):
    script = """
import { state } from "@shop/tools";
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify({ id: JSON.parse(line).id, output: state }));
"""
    files = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/bot/package.json": '{"name": "bot", "dependencies": {"@shop/tools": "*"}}',
        "packages/bot/agent.mjs": script,
        "packages/tools/package.json": '{"name": "@shop/tools", "main": "index.mjs"}',
        "packages/tools/index.mjs": "export const state = 'committed';",
        ".gitignore": "node_modules",
    }
    commit_all(write_files(folder, files))
    variables = {"PATH": path_with_node(), "HOME": str(folder.parent)}
    subprocess.run("npm install --offline", shell=True, cwd=folder, env=variables, check=True)
    write_files(folder, {"packages/tools/index.mjs": "export const state = 'installed';"})

    assert output_of(Rig(folder, 'run = "node packages/bot/agent.mjs"', {})) == "committed"
