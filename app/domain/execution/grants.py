"""The variables and ignored files that an agent is given."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.core.variables import from_environment, is_ratchets_own
from app.domain.secrets import ENV_FILES, is_env_file, passwords_in, read_env_file, values_in
from app.integrations.git import blob_id

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_ALWAYS_PASSED = (
    "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    *_PROXIES, *map(str.lower, _PROXIES), "NODE_USE_ENV_PROXY",
)  # fmt: skip
# These decide which code runs, and that must be the worktree's.
_NEVER_FROM_A_FILE = ("PATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "NODE_PATH", "HOME")
# Each starts tracing by being set, whatever the switches say.
_STARTS_TRACING = ("LOGFIRE_TOKEN", "AGENTOPS_API_KEY", "LANGCHAIN_TRACING")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# These keep frameworks from sending an evaluation's traces or telemetry anywhere.
TRACING_OFF = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "OTEL_TRACES_EXPORTER": "none",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "TRACELOOP_TRACING_ENABLED": "false",
    "TRACELOOP_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HAYSTACK_TELEMETRY_ENABLED": "false",
    "AGNO_TELEMETRY": "false",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "OPIK_TRACK_DISABLE": "true",
    "WEAVE_DISABLED": "true",
    "ANONYMIZED_TELEMETRY": "false",
}


def passed_variables() -> dict[str, str]:
    """Return the machine's variables that every agent gets."""
    return from_environment(_ALWAYS_PASSED)


def proxy_passwords() -> list[str]:
    """Return the passwords in the machine's proxy settings."""
    return [password for value in passed_variables().values() for password in passwords_in(value)]


def with_loopback_exempt(variables: dict[str, str]) -> dict[str, str]:
    """Return the variables with loopback exempt from any proxy, which could not reach it."""
    if not any(name.upper() in _PROXIES for name in variables):
        return variables
    stated = f"{variables.get('NO_PROXY', '')},{variables.get('no_proxy', '')}".split(",")
    hosts = dict.fromkeys(filter(None, map(str.strip, [*stated, *_LOOPBACK])))
    # Most clients take the star only when it stands alone.
    exempt = "*" if "*" in hosts else ",".join(hosts)
    return {**variables, "NO_PROXY": exempt, "no_proxy": exempt}


def with_env_files(granted: Mapping[str, str], files: Mapping[str, str]) -> dict[str, str]:
    """Add what `langgraph dev` or a shell would load from these files, given by path and text.

    As with those tools, a variable that is already set wins. So does the nearer file, and
    .env.local over .env.
    """

    def rank(path: str) -> tuple[int, int]:
        depth = path.count("/") - 2 * path.count("../")
        return depth, -ENV_FILES.index(path.rpartition("/")[2])

    loaded: dict[str, str] = {}
    for path in sorted((each for each in files if each.rpartition("/")[2] in ENV_FILES), key=rank):
        loaded |= values_in(files[path], {**passed_variables(), **loaded, **granted})
    return {name: loaded[name] for name in loaded if not is_barred_from_files(name)} | dict(granted)


def is_barred_from_files(name: str) -> bool:
    """Return whether a .env file may not set this variable for an agent."""
    return name in (*_NEVER_FROM_A_FILE, *_STARTS_TRACING) or is_ratchets_own(name)


class Copies:
    """The ignored files under `copy`, read once so that all revisions get the same."""

    def __init__(
        self,
        folder: Path,
        names: list[str],
        stage: Path,
        cases: Collection[Path],
        case_blobs: Collection[str],
    ) -> None:
        self._stage = stage
        self.blobs: dict[str, str] = {}
        # The text of each .env file. The environment writes these itself.
        self.env_files: dict[str, str] = {}
        for name in names:
            try:
                for file in _files(folder / name):
                    path, blob = file.relative_to(folder), blob_id(file.read_bytes())
                    if is_env_file(name) and file == folder / name:
                        self.env_files[name], self.blobs[name] = read_env_file(file), blob
                    elif blob not in case_blobs and file not in cases:
                        (stage / path).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(file, stage / path)
                        self.blobs[path.as_posix()] = blob
            except OSError as error:
                raise InvalidInput(
                    f"Cannot copy {name}: {error.strerror}. Correct `copy` in {CONFIG_FILE}."
                ) from None

    def add_to(self, worktree: Path, except_for: Collection[str]) -> None:
        """Add the files to a worktree, but for those that a candidate could have changed or
        removed.
        """
        for path in self.blobs.keys() - except_for - self.env_files.keys():
            if not os.path.lexists(worktree / path):
                (worktree / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._stage / path, worktree / path)


def write_files(worktree: Path, files: Mapping[str, str | bytes]) -> None:
    """Write files into a worktree. Raises InvalidInput for a path that leads out of it."""
    for path, content in files.items():
        target = worktree / path
        if not target.parent.resolve().is_relative_to(worktree.resolve()):
            raise InvalidInput(f"Cannot write {path}, which leads out of the project.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        target.write_bytes(content.encode() if isinstance(content, str) else content)


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from (file for file in path.rglob("*") if file.is_file())
    else:
        yield path
