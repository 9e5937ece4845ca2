"""The variables that an agent gets from the machine and from its .env files."""

from collections.abc import Mapping

from app.core.variables import from_environment, is_ratchets_own
from app.domain.secrets import ENV_FILES, passwords_in, values_in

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


def passed_variables() -> dict[str, str]:
    return from_environment(_ALWAYS_PASSED)


def proxy_passwords() -> list[str]:
    return [password for value in passed_variables().values() for password in passwords_in(value)]


def with_loopback_exempt(variables: dict[str, str]) -> dict[str, str]:
    """A proxy cannot reach Ratchet's servers, or a model on this machine."""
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
    return name in (*_NEVER_FROM_A_FILE, *_STARTS_TRACING) or is_ratchets_own(name)
