"""The settings of the last start, which the next start takes where its shell sets none."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from app.core.encryption import decrypt, encrypt, keyed_digest
from app.core.errors import Conflict
from app.core.keys import make_home
from app.core.settings import Settings, settings

log = logging.getLogger(__name__)

_CHANNEL_VARIABLES = (
    "TELEGRAM_BOT_TOKEN",
    "TELEGRAM_CHAT_ID",
    "TELEGRAM_API_URL",
    "SLACK_WEBHOOK_URL",
)
# The secret key opens the others, so it cannot lie beside them. The rest are not the service's.
_NEVER_KEPT = ("secret_key", "home", "url", "flower_url")
_ADDRESS = ("host", "port")
_FIELDS = {
    str(field.validation_alias or f"RATCHET_{name.upper()}"): name
    for name, field in Settings.model_fields.items()
    if name not in (*_NEVER_KEPT, *_ADDRESS)
}
KEPT_VARIABLES = (*_FIELDS, *_CHANNEL_VARIABLES)
# A kept credential must not follow a new address, so a change of one of these drops its values.
_DEPENDENTS = {
    **{name: [f"{name[:-4]}_KEY"] for name in KEPT_VARIABLES if name.endswith("_URL")},
    "RATCHET_MODEL": ["RATCHET_MODEL_URL", "RATCHET_MODEL_KEY"],
    "TELEGRAM_API_URL": ["TELEGRAM_BOT_TOKEN"],
}
_START_AFRESH = "`ratchet up --reset` starts with this shell's settings alone."


class LastStart(BaseModel):
    """What the home's `settings.json` holds."""

    home: Path
    host: str
    port: int
    # All values are encrypted, since a URL can hold a password too.
    variables: dict[str, str]
    secret_key_digest: str
    was_given_secret_key: bool

    @property
    def is_readable(self) -> bool:
        """Whether this process has the secret key of that start."""
        return self.secret_key_digest == _secret_key_digest()


def keep_settings(host: str, port: int) -> None:
    """Store this process's settings for the next start."""
    values = {name: os.environ[name] for name in KEPT_VARIABLES if os.environ.get(name)}
    for name in values.keys() & _FIELDS.keys():
        # The next start may have another working folder.
        if isinstance(folder := getattr(settings(), _FIELDS[name]), Path):
            values[name] = str(folder)
    start = LastStart(
        home=settings().home,
        host=host,
        port=port,
        variables={name: encrypt(value) for name, value in values.items()},
        secret_key_digest=_secret_key_digest(),
        was_given_secret_key=bool(settings().secret_key),
    )
    make_home()
    partial = _path().with_suffix(".partial")
    partial.touch(mode=0o600)
    partial.write_text(start.model_dump_json(indent=2))
    partial.replace(_path())


def last_start() -> LastStart | None:
    """Return None for a new home, and for a copy, which must not use its original's stores."""
    try:
        start = LastStart.model_validate_json(_path().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError:
        raise Conflict(f"{_path()} is damaged. {_START_AFRESH}") from None
    original = start.home / _path().name
    is_copy = start.home != settings().home and os.access(original, os.F_OK)
    return None if is_copy else start


def forget_settings() -> None:
    """Make the next start take only its shell's settings."""
    _path().unlink(missing_ok=True)


@contextmanager
def kept_settings() -> Iterator[None]:
    """Add the last start's settings to this process's environment, until the block ends."""
    added = _missing_from_shell(start) if (start := last_start()) else {}
    if names := [name for name in added if name in KEPT_VARIABLES]:
        log.info("Kept from the last start: %s.", ", ".join(names))
    # A later task's settings are its shell's, whether or not its command started the service.
    os.environ.update(added)
    if added:
        settings.cache_clear()
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        if added:
            settings.cache_clear()


def kept_variable(name: str) -> str | None:
    """Return the last start's value of a variable that this shell does not set."""
    # A damaged file is for the next start to report.
    with suppress(Conflict):
        start = None if name in os.environ else last_start()
        if start and name in start.variables and start.is_readable:
            return decrypt(start.variables[name])
    return None


def _missing_from_shell(start: LastStart) -> dict[str, str]:
    """A variable that is set but empty counts as the shell's, which is how one is dropped."""
    kept = {"RATCHET_HOST": start.host, "RATCHET_PORT": str(start.port)}
    if start.is_readable:
        kept |= {name: decrypt(value) for name, value in start.variables.items()}
    elif start.was_given_secret_key and not settings().secret_key:
        raise Conflict(
            "This home was last started with a RATCHET_SECRET_KEY, which Ratchet does not keep. "
            f"Set it again. {_START_AFRESH}"
        )
    elif lost := [name for name in start.variables if name not in os.environ]:
        raise Conflict(
            f"The last start's {', '.join(lost)} cannot be read with this RATCHET_SECRET_KEY. "
            f"Restore that start's key, or set them again. {_START_AFRESH}"
        )
    changed = [
        name
        for name in _DEPENDENTS
        if name in os.environ and os.environ[name] != kept.get(name, "")
    ]
    dropped = {dependent for name in changed for dependent in _DEPENDENTS[name]}
    return {name: kept[name] for name in kept if name not in os.environ and name not in dropped}


def _secret_key_digest() -> str:
    return keyed_digest("kept settings")


def _path() -> Path:
    return settings().home / "settings.json"
