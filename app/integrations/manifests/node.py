"""What a Node project requires, by its package.json, its lock file and its workspace."""

import json
import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import yaml

from app.integrations.manifests.repository import Repository, joined, table, upward

PACKAGE = "package.json"
_PNPM_WORKSPACE = "pnpm-workspace.yaml"
_INSTALLERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class NodeManifest:
    """What a Node package requires, and how it is installed."""

    folder: str
    # Where dependencies are installed: the root of its workspace, or else its own folder.
    root: str
    # The lock file, or else package.json, by its path in the repository.
    file: str
    installer: str
    dependencies: list[str]


def nearest_node_manifest(repository: Repository, start: str) -> NodeManifest | None:
    """Return the manifest in or above a folder. A nested one that only sets "type" is skipped."""
    for folder in (each for each in upward(start) if repository.has(each, PACKAGE)):
        package = _package(repository, folder)
        if package.keys() == {"type"} and any(
            repository.has(each, PACKAGE) for each in upward(folder)[1:]
        ):
            continue
        roots = (each for each in upward(folder)[1:] if folder in _members(repository, each))
        root = next(roots, folder)
        lock = next((name for name in _INSTALLERS if repository.has(root, name)), None)
        usual = "pnpm" if repository.has(root, _PNPM_WORKSPACE) else "npm"
        installer = _INSTALLERS[lock] if lock else usual
        file = joined(root, lock) if lock else joined(folder, PACKAGE)
        return NodeManifest(folder, root, file, installer, list(table(package, "dependencies")))
    return None


def packages_for_npm(repository: Repository, root: str) -> dict[str, str]:
    """Return each package.json of a pnpm or yarn project, by its path, as npm can install it.

    npm knows neither `workspace:` nor `catalog:`. It reads yarn.lock but not pnpm-lock.yaml, so
    the direct dependencies get the versions that pnpm locked.
    """
    members = _members(repository, root)
    lock = repository.document(root, "pnpm-lock.yaml", _yaml)
    workspace = repository.document(root, _PNPM_WORKSPACE, _yaml)
    rewritten = {}
    for folder in (root, *members):
        package, inner = _package(repository, folder), posixpath.relpath(f"/{folder}", f"/{root}")
        locked = table(lock, "importers", inner) or (lock if folder == root else {})
        for group in _GROUPS:
            for name, wanted in (dependencies := table(package, group)).items():
                version = str(table(locked, group, name).get("version")).partition("(")[0]
                is_locked = re.match(r"\d+\.\d+\.\d+", version)
                dependencies[name] = version if is_locked else _range(name, str(wanted), workspace)
        # These would check for pnpm, or call it.
        for key in ("packageManager", "devEngines", "scripts"):
            package.pop(key, None)
        if folder == root and members:
            package["workspaces"] = [posixpath.relpath(f"/{each}", f"/{root}") for each in members]
        rewritten[joined(folder, PACKAGE)] = json.dumps(package, indent=2)
    return rewritten


def _range(name: str, wanted: str, workspace: dict[str, Any]) -> str:
    protocol, _, rest = wanted.partition(":")
    if protocol == "catalog":
        catalog = table(workspace, "catalogs", rest or "default") or table(workspace, "catalog")
        return str(catalog.get(name, "*"))
    return {"workspace": "*", "link": f"file:{rest}"}.get(protocol, wanted)


def _members(repository: Repository, root: str) -> list[str]:
    stated = _package(repository, root).get("workspaces")
    stated = table(stated).get("packages") or stated
    stated = stated or repository.document(root, _PNPM_WORKSPACE, _yaml).get("packages")
    patterns = [str(each) for each in stated] if isinstance(stated, list) else []
    wanted = [joined(root, each) for each in patterns if not each.startswith("!")]
    unwanted = [joined(root, each[1:]) for each in patterns if each.startswith("!")]
    return [
        folder
        for folder in (repository.folders_with(PACKAGE) if wanted else [])
        if folder != root and _matches(folder, wanted) and not _matches(folder, unwanted)
    ]


def _matches(folder: str, patterns: list[str]) -> bool:
    return any(
        fnmatchcase(folder, each) and ("**" in each or each.count("/") == folder.count("/"))
        for each in patterns
    )


def _package(repository: Repository, folder: str) -> dict[str, Any]:
    return repository.document(folder, PACKAGE, json.loads)


def _yaml(text: str) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
