"""What projects require, read from the manifests and lock files that their tools write."""

import json
from textwrap import dedent

import pytest
from packaging.specifiers import SpecifierSet

from app.core.errors import InvalidInput
from app.integrations.manifests.node import nearest_node_manifest, packages_for_npm
from app.integrations.manifests.python import import_roots, nearest_python_manifest
from app.integrations.manifests.repository import Repository
from app.integrations.runners.pythons import Interpreter, python_for

UV_WORKSPACE = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["apps/*", "libs/*"]',
    "apps/bot/pyproject.toml": '[project]\nname = "bot"\nrequires-python = ">=3.12"',
    "uv.lock": """
        [[package]]
        name = "bot"
        source = { editable = "apps/bot" }
        dependencies = [
            { name = "shared", extra = ["web"] },
            { name = "colorama", marker = "sys_platform == 'win32'" },
            { name = "fork" },
        ]
        [[package]]
        name = "shared"
        source = { editable = "libs/shared" }
        [package.optional-dependencies]
        web = [{ name = "openai" }]
        other = [{ name = "numpy" }]
        [[package]]
        name = "fork"
        version = "1.0"
        source = { git = "https://git.example/fork?branch=main#abc123" }
        [[package]]
        name = "openai"
        version = "1.40.0"
        source = { registry = "https://index.example" }
        [[package]]
        name = "numpy"
        version = "2.2.6"
        source = { registry = "https://index.example" }
        [[package]]
        name = "numpy"
        version = "2.3.2"
        source = { registry = "https://index.example" }
    """,
}
POETRY = """
    [tool.poetry.dependencies]
    python = "^3.9"
    openai = { version = "^0.28.1", extras = ["datalib"] }
    rich = "~13.4"
    torch = { version = "*", optional = true }
"""


def repository(files):
    contents = {
        path: text if isinstance(text, bytes) else dedent(text).encode()
        for path, text in files.items()
    }
    return Repository(contents.keys(), contents.get)


def requirements(manifest):
    return [str(each) for each in manifest.requirements]


def test_a_member_of_a_uv_workspace_gets_its_own_part_of_the_lock():
    manifest = nearest_python_manifest(repository(UV_WORKSPACE), "apps/bot/src/bot")
    assert (manifest.folder, manifest.file, manifest.installer) == ("apps/bot", "uv.lock", "uv")
    assert requirements(manifest) == [
        "openai",
        'colorama; sys_platform == "win32"',
        "fork @ git+https://git.example/fork@abc123",
    ]
    assert (manifest.local_packages, manifest.pins) == (["libs/shared"], {"openai": "1.40.0"})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": POETRY}, ["openai[datalib]<0.29,>=0.28.1", "rich<13.5,>=13.4"]),
        ({"pyproject.toml": '[project]\ndependencies = ["openai<1"]'}, ["openai<1"]),
        ({"Pipfile": '[packages]\nopenai = "==0.28"\nrich = "*"'}, ["openai==0.28", "rich"]),
        ({"setup.py": 'setup(name=NAME, install_requires=["openai<1"])'}, ["openai<1"]),
        ({"setup.cfg": "[options]\ninstall_requires =\n  openai<1\n"}, ["openai<1"]),
        ({"requirements.txt": "openai==0.28\r\n".encode("utf-16")}, ["openai==0.28"]),
        ({"requirements-dev.txt": "pytest", "requirements-prod.txt": "openai"}, ["openai"]),
        (
            {
                "requirements.txt": "-r requirements/base.txt\n--pre\nrich # why",
                "requirements/base.txt": "openai==0.28 \\\n  --hash=sha256:00\n-r base.txt",
            },
            ["openai==0.28", "rich"],
        ),
        ({"bot/pyproject.toml": "[tool.ruff]", "requirements.txt": "openai"}, ["openai"]),
        ({"bot/pyproject.toml": "[not toml", "requirements.txt": "openai"}, ["openai"]),
    ],
)
def test_each_kind_of_manifest_is_read(files, expected):
    assert requirements(nearest_python_manifest(repository(files), "bot")) == expected


def test_libraries_conflict_with_a_range_a_lock_or_the_python():
    lock = '[[package]]\nname = "Rich"\nversion = "13.4.2"'
    files = {"pyproject.toml": POETRY, "poetry.lock": lock}
    manifest = nearest_python_manifest(repository(files), "")
    old = Interpreter("", "3.8.1", {"openai": "2.0.0", "rich": "13.4.1"})
    assert old.conflicts(manifest) == ["Python 3.8.1", "openai 2.0.0"]
    assert old.conflicts(manifest, with_pins=True)[2:] == ["rich 13.4.1"]
    assert Interpreter("", "3.11.0", {"rich": "13.4.2"}).missing(manifest) == ["openai"]


def test_a_python_that_cannot_be_had_is_named():
    with pytest.raises(InvalidInput, match=r"needs Python ==2\.7\.\*"):
        python_for(SpecifierSet("==2.7.*"), "")


def test_a_stated_source_folder_is_an_import_root():
    files = {"bot/pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["lib"]'}
    assert import_roots(repository(files), "bot") == ["bot", "bot/src", "bot/lib"]


def test_npm_gets_a_pnpm_workspace_at_its_locked_versions():
    wanted = {"ai": "^5", "zod": "catalog:", "@shop/tools": "workspace:*"}
    files = repository(
        {
            "package.json": '{"packageManager": "pnpm@9", "scripts": {"preinstall": "only-pnpm"}}',
            "pnpm-workspace.yaml": "packages: ['apps/*', '!apps/old']\ncatalog: {zod: ^4}",
            "pnpm-lock.yaml": "importers: {apps/bot: {dependencies: {ai: {version: 5.0.1(z@4)}}}}",
            "apps/bot/package.json": json.dumps({"dependencies": wanted}),
            "apps/old/package.json": "{}",
        }
    )
    manifest = nearest_node_manifest(files, "apps/bot/src")
    assert (manifest.folder, manifest.root, manifest.installer) == ("apps/bot", "", "pnpm")
    assert nearest_node_manifest(files, "apps/old").root == "apps/old"
    assert {path: json.loads(text) for path, text in packages_for_npm(files, "").items()} == {
        "package.json": {"workspaces": ["apps/bot"]},
        "apps/bot/package.json": {"dependencies": {"ai": "5.0.1", "zod": "^4", "@shop/tools": "*"}},
    }
