"""An application's .env files: where they are, what they set, and which values are secret."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from dotenv.parser import Binding, parse_stream
from dotenv.variables import parse_variables

from app.core.errors import InvalidInput
from app.core.text import decode
from app.scanner import EXAMPLE_ENV_FILES

# In one folder, the first wins.
ENV_FILES = (".env.local", ".env")

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BARE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")
_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!S|IZER)|SECRET|PASS|PWD|CREDENTIAL|MNEMONIC|PHRASE|SEED|AUTH(?!OR(_|$))|DSN|SALT|COOKIE|WEBHOOK",
    re.IGNORECASE,
)
_SETTING_NAME = re.compile(
    r"(^|_)(MODEL|LLM|PROVIDER|DEPLOYMENT|REGION|LOCATION|VERSION|LEVEL|ENV|MODE|LANGUAGE|LOCALE"
    r"|TIMEZONE|PROJECT|NAME|DIR|PATH)(_ID)?$",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,10}|[^\W\d_]{1,20}(,? [^\W\d_]{1,20})+[.!]?")
_SETTING_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off)|-?\d{1,7}(\.\d+)?"
    r"|([\w-]+[/:])?(gpt|claude|gemini|llama|mistral|qwen|deepseek|text-embedding)[\w.:-]{0,30}"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


def find_env_files(project: Path, folder: Path, top: Path, names: Iterable[str]) -> list[str]:
    """Return the files from `folder` up to `top`, nearest first, relative to the project."""
    folders = [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
    files = (each / name for each in folders for name in names)
    return [os.path.relpath(file, project) for file in files if os.path.isfile(file)]  # noqa: PTH113


def is_env_file(path: str) -> bool:
    """Return whether a path names a .env file that is no example."""
    name = path.rpartition("/")[2]
    return name not in EXAMPLE_ENV_FILES and bool(re.fullmatch(r"\.env(\..+)?|.+\.env", name))


def read_env_file(file: Path) -> str:
    """Return a .env file's text, or raise InvalidInput."""
    try:
        return decode(file.read_bytes(), file.name).text
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None


def names_in(text: str) -> list[str]:
    """Return the names of the variables that a .env file sets."""
    return list(dict.fromkeys(each.key for each in parse_stream(io.StringIO(text)) if each.key))


def values_in(text: str, known: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that have a value.

    ${NAME} is looked up in the file and in `known`. dotenv_values() would look in the worker's
    own environment, which holds Ratchet's keys.
    """
    return {
        name: value
        for name, value in _resolved(parse_stream(io.StringIO(text)), known).items()
        if value and "\0" not in name + value and "=" not in name
    }


def pasted_variables(text: str) -> dict[str, str | None]:
    """Return the variables of a pasted .env file. A name without `=` has the value None.

    Raises InvalidInput for a line that dotenv would skip. The message never quotes it.
    """
    bindings = list(parse_stream(io.StringIO(text.removeprefix("\ufeff"), newline=None)))
    for binding in bindings:
        # Anything else that stands alone is more likely a key, or the rest of a value.
        form = _BARE_NAME if binding.value is None else _NAME
        if binding.error or (binding.key and not form.fullmatch(binding.key)):
            written = binding.original.string
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise InvalidInput(
                f"Line {line} is not NAME=value. A name has letters, digits and underscores, and "
                "a value of several lines needs quotes around it."
            )
    return dict.fromkeys(each.key for each in bindings if each.key) | _resolved(bindings, {})


def _resolved(bindings: Iterable[Binding], known: Mapping[str, str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for binding in bindings:
        if binding.key and binding.value is not None:
            atoms = parse_variables(binding.value)
            values[binding.key] = "".join(atom.resolve({**known, **values}) for atom in atoms)
    return values


def with_values(text: str, values: Mapping[str, str | None]) -> str:
    """Return the file with these values in place of its own. None removes a variable."""
    parts = []
    for binding in parse_stream(io.StringIO(text)):
        if binding.key is None or binding.key not in values:
            parts.append(binding.original.string)
        elif (value := values[binding.key]) is not None:
            parts.append(f"{binding.key}={value}\n")
    return "".join(parts)


def secret_values(variables: Mapping[str, str], *, are_granted: bool = False) -> list[str]:
    """Return the values to mask: all but plain settings, such as a model's name or `true`.

    Ordinary words pass for settings in a .env file, but not in a variable that was granted by name.
    """
    secrets = []
    for name, value in variables.items():
        is_setting = _SETTING_NAME.search(name) or _SETTING_VALUE.fullmatch(value)
        is_plain = is_setting or (not are_granted and _WORDS.fullmatch(value))
        passwords = passwords_in(value)
        if passwords or _SECRET_NAME.search(name) or not is_plain:
            secrets += [value, *passwords]
    return list(dict.fromkeys(secrets))


def passwords_in(url: str) -> list[str]:
    """Return the passwords in a URL, as written and decoded."""
    return [form for found in _URL_PASSWORD.findall(url) for form in (found, unquote(found))]


def secrets_near(project: Path, paths: Iterable[str]) -> list[str]:
    """Return the secrets of every .env file that an agent in one of these files could be given."""
    tops = (each for each in (project, *project.parents) if os.path.lexists(each / ".git"))
    top, secrets = next(tops, project), []
    folders = {(project / path).parent for path in paths}
    for name in {
        name for each in folders for name in find_env_files(project, each, top, ENV_FILES)
    }:
        with suppress(InvalidInput):
            secrets += secret_values(values_in(read_env_file(project / name), {}))
    return secrets
