"""ratchet doctor: checks this machine and the service. It starts no service."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import click

from app.conversations import Usage
from app.core.errors import InvalidInput, RatchetError
from app.core.model_names import ModelName, ModelProvider
from app.core.settings import require_safe_auth, settings
from app.integrations.brains import Endpoint, chosen_brain
from app.integrations.git import git_in
from app.integrations.local_models import require_local_extra
from app.integrations.sandbox import chosen_sandbox
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import message_of, out, plain, print_json
from app.stack import kept_variable, running_stack

_LEAST_FREE_BYTES = 2**30


class CheckStatus(StrEnum):
    """How one of the doctor's checks ended."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


# The names in JSON are fixed.
_SHOWN_NAMES = {"brain": "model", "evidence": "storage"}
_STYLES = {CheckStatus.OK: "green", CheckStatus.WARNING: "yellow", CheckStatus.FAILED: "bold red"}


@dataclass(frozen=True)
class DoctorCheck:
    """The result of one of the doctor's checks."""

    name: str
    status: CheckStatus
    detail: str


class Advice(RatchetError):
    """A warning that Ratchet works, but could work better."""


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check this machine and the service, and say how to mend what is wrong."""
    findings = [_examine("settings", _settings)]
    if findings[0].status is CheckStatus.OK:
        checks = {
            "git": _git,
            "home": _home,
            "brain": _brain,
            "sandbox": _sandbox,
            "database": _database,
        }
        findings += [_examine(name, check) for name, check in checks.items()]
        findings += _service()
    healthy = all(finding.status is not CheckStatus.FAILED for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            status = plain(f"{finding.status:<8}", _STYLES[finding.status])
            name = _SHOWN_NAMES.get(finding.name, finding.name)
            out.print(status, plain(f"{name:<16}{finding.detail}".rstrip()))
    sys.exit(0 if healthy else 1)


def _examine(name: str, check: Callable[[], str]) -> DoctorCheck:
    try:
        return DoctorCheck(name, CheckStatus.OK, check())
    except (RatchetError, OSError) as error:
        return DoctorCheck(
            name,
            CheckStatus.WARNING if isinstance(error, Advice) else CheckStatus.FAILED,
            message_of(error),
        )


def _settings() -> str:
    require_safe_auth(settings().host)
    return ""


def _git() -> str:
    return str(git_in(Path("/")).version())


def _home() -> str:
    home = settings().home
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InvalidInput(
            f"Cannot write to {nearest}. Set RATCHET_HOME to a folder you can write."
        )
    for key in home.glob("*.key"):
        if key.stat().st_mode & 0o077:
            raise InvalidInput(f"Other users may be able to read {key}. Give it the mode 0600.")
    free = shutil.disk_usage(nearest).free
    if free < _LEAST_FREE_BYTES:
        raise Advice(f"Only {free // 2**20} MiB are free for {home}. Make room.")
    return f"{home}, {free // 2**30} GiB free"


def _brain() -> str:
    name, access = chosen_brain(None, None)
    if not name:
        return _brain_of_service()
    model = ModelName.parse(name)
    if model.provider is ModelProvider.LOCAL:
        require_local_extra(model.name)
        return f"{model}, loaded when a task needs it"
    endpoint = access.endpoint(model)
    _probe(endpoint)
    if endpoint.cost(Usage(1, 1)) is None:
        return (
            f"{model}, whose server answers. Its price is unknown, so a limit on cost cannot "
            "count its calls: state it in RATCHET_MODEL_PRICES"
        )
    return f"{model}, whose server answers"


def _probe(endpoint: Endpoint) -> None:
    from app.integrations.brains import ModelClient  # Slow to load.

    ModelClient(endpoint).probe()


def _brain_of_service() -> str:
    """Describe the model that a task gets when this shell names none."""
    chosen: Json = {}
    if settings().url or running_stack():
        with suppress(RatchetError):
            chosen = Client.connect(patience_seconds=0).get("/api/model")
    if not chosen.get("model"):
        raise Advice(
            "RATCHET_MODEL is not set, and no running service has a model, so Go uses the agent's "
            "`model` in ratchet.toml, or else can only add examples to prompts. Set it to "
            "PROVIDER:NAME, with RATCHET_MODEL_URL for a server of your own, or run "
            "`ratchet open` and choose one under Settings."
        )
    where = "chosen under Settings" if chosen["source"] == "stored" else "the service's own"
    named, test = f"{chosen['model']}, {where}", chosen["test"] or {}
    if test.get("state") == "failed":
        raise InvalidInput(f"{named}. Its last test failed: {test['error']}")
    if test.get("state") != "succeeded":
        raise Advice(f"{named}. It has passed no test yet: run one under Settings.")
    return f"{named}, whose last test passed"


def _sandbox() -> str:
    sandbox = chosen_sandbox()
    refusals = "; ".join(sandbox.refusals)
    is_kept_off = kept_variable("RATCHET_SANDBOX") == "off"
    if sandbox.name and not is_kept_off:
        return f"{sandbox.name}, since {refusals}" if refusals else sandbox.name
    risk = "Evaluated code can read and write all that Ratchet can"
    if sandbox.is_missing and not is_kept_off:
        raise Advice(f"{risk}: {refusals}. Go and Fix will ask before they edit code.")
    raise Advice(f"{risk}: RATCHET_SANDBOX is off.")


def _database() -> str:
    from app.migrations.upgrade import connected, require_ours  # Slow to load.

    if not (url := settings().database_url or kept_variable("RATCHET_DATABASE_URL")):
        return "the service's own"
    with connected(url) as connection:
        return "holds Ratchet's tables" if require_ours(connection) else "empty, and ready for use"


def _service() -> Iterator[DoctorCheck]:
    if not settings().url and not running_stack():
        yield DoctorCheck(
            "service", CheckStatus.WARNING, "It is not running. Start it with `ratchet up`."
        )
        return
    try:
        client = Client.connect(patience_seconds=0)
        checks = client.get("/api/diagnosis")["checks"]
    except RatchetError as error:
        yield DoctorCheck("service", CheckStatus.FAILED, message_of(error))
        return
    yield DoctorCheck("service", CheckStatus.OK, client.url)
    for check in checks:
        yield DoctorCheck(
            check["name"],
            CheckStatus.OK if check["ok"] else CheckStatus.FAILED,
            check["problem"] or "",
        )
