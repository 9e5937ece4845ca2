"""Where an application's parts lie. Each is looked for from the agent's folder upward."""

import posixpath
import shlex
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from app.config import AgentConfig
from app.domain.projects import ProjectSource
from app.domain.secrets import ENV_FILES, find_env_files
from app.integrations.manifests import (
    NodeManifest,
    PythonManifest,
    Repository,
    joined,
    nearest_node_manifest,
    nearest_python_manifest,
    upward,
)
from app.integrations.runners import has_venv
from app.scanner import EXAMPLE_ENV_FILES
from app.syntax import Language, language_of


class ProjectLayout:
    """Where an application's parts lie. Folders are relative to the top of the repository."""

    def __init__(self, source: ProjectSource, agent_path: str | None, config: AgentConfig) -> None:
        self.source = source
        self.top = source.top_of(source.folder)
        self.project = source.base.prefix.rstrip("/")
        self.repository = Repository(
            source.repository_paths, lambda path: source.read(self.in_project(path))
        )
        files = [agent_path or "", *_files_named_by(config)]
        code = (path for path in files if language_of(path))
        file = next((path for path in code if self.repository.has(self.project, path)), "")
        # The agent's file, relative to the project, or "" if none is known.
        self.file = file
        self.language = language_of(file) or (Language.PYTHON if config.callable else None)
        self.folders = upward(joined(self.project, posixpath.dirname(file)))

    @cached_property
    def python(self) -> PythonManifest | None:
        """The Python manifest nearest to the agent."""
        return nearest_python_manifest(self.repository, self.folders[0])

    @cached_property
    def node(self) -> NodeManifest | None:
        """The Node manifest nearest to the agent."""
        return nearest_node_manifest(self.repository, self.folders[0])

    @property
    def manifest(self) -> PythonManifest | NodeManifest | None:
        """The manifest for the agent's language."""
        return self.node if self.language is Language.TYPESCRIPT else self.python

    @property
    def start_folder(self) -> str:
        """The folder from which its owner runs the application, relative to the project."""
        for folder in filter(self.is_in_project, self.folders):
            if (
                (self.manifest and folder == self.manifest.folder)
                or self.repository.has(folder, "langgraph.json")
                or (self.language is Language.PYTHON and has_venv(self.top / folder))
            ):
                return self.in_project(folder)
        return "."

    @property
    def env_files(self) -> list[str]:
        """The .env files in the user's folder, nearest first and relative to the project."""
        return self._on_disk(ENV_FILES)

    @property
    def example_env_files(self) -> list[str]:
        """Files such as .env.example, nearest first and relative to the project."""
        return self._on_disk(EXAMPLE_ENV_FILES)

    def is_in_project(self, folder: str) -> bool:
        """Return whether a folder is the project's, or inside it."""
        return self.project in upward(folder)

    def in_project(self, path: str) -> str:
        """Return the path relative to the project. It starts with .. above the project."""
        return posixpath.relpath(f"/{path}", f"/{self.project}")

    def _on_disk(self, names: Iterable[str]) -> list[str]:
        return find_env_files(self.source.folder, self.top / self.folders[0], self.top, names)


def _files_named_by(config: AgentConfig) -> list[str]:
    """Return what may be the agent's file, for one that only ratchet.toml knows."""
    module = (config.callable or "").partition(":")[0]
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(config.run or "")
    folder = words[1] if words[:1] == ["cd"] and words[1:] else ""
    return [module, f"{module.replace('.', '/')}.py", *(joined(folder, word) for word in words)]
