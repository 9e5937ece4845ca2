"""Hides credentials in text that others wrote, by their value or by their shape.

Every pattern takes linear time, since a span may hold a megabyte of anything.
"""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from app.core.text import MASK, mask, shorten, storable

_LOOK_AHEAD = 2000
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|(?<![a-z])pass|secret|token|credentials?|cookie|signature"
    r"|(?<![a-z])(?:sig|dsn|auth)|authorization|connection[_ -]?string"
    r"|(?:api|access|account|secret|private|license|signing|encryption|subscription)[_ -]?key"
    r"|(?-i:_KEY)|[?&]key|secret_key_base)"
)
# JSON inside a JSON string has its quotes escaped, to any depth.
_QUOTE = r"\\{0,7}[\"']"
_ASSIGNED = rf"{_NAME}(?:{_QUOTE})?\]?[ \t]{{0,9}}(?:=>|[:=])[ \t]{{0,9}}"
# A word also starts after an escape such as \n or %3D, and after a script that has no spaces.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9a-fA-F]{2}))"
# Code that fetches a value, or names its type. An editor must see it to change it.
_CODE = (
    r"(?:await |new )?[a-z_][a-z_.]{0,79}[(\[](?=\\*[\"')]|[a-z_][a-z_.]{0,79}[()\[\],= ]|\r?\n)"
    r"|(?:self|this|process\.env)\.[a-z_]|(?:str|string|bytes)(?![^\s,;)])"
)
_KNOWN_PREFIXES = (
    r"[spr]k[-_][\w-]{16,}",  # OpenAI, Anthropic, Langfuse, Stripe
    r"sk-(?=[\w-]{0,15}\d)[\w-]{10,}",  # proxies, whose keys may be short
    r"(?:gh[pousr]|github_pat|hf|gsk|npm|r8|whsec|lsv2|ls_|pcsk)_\w{16,}",
    r"(?:xox[a-z]|xapp|glpat|xai|pplx|tvly|pypi|nvapi)-[\w-]{16,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?:AIza|ya29\.|SG\.)[\w.-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # a JSON Web Token
    r"(?:bot)?\d{8,10}:[\w-]{35}",  # Telegram
)
# What the group `kept` matches stays, and the rest of a match is hidden.
_SHAPES = (
    r"(?s)(?P<kept>)-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z)",
    r"(?P<kept>:\\?/\\?/[^\s:/@\"']{0,99}:)[^\s\"']{1,256}(?=@[\w\[])",
    r"(?P<kept>://)[\w-]{20,256}(?=@\w)",
    r"(?P<kept>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+",
    rf"(?P<kept>){_START}(?:{'|'.join(_KNOWN_PREFIXES)})",
    rf"(?i)(?P<kept>{_START}bearer )" r"(?=[a-z]{0,99}[\d_.-]\w|[a-z]{20})[\w.~+/=-]{8,}",
    rf"(?i)(?P<kept>{_ASSIGNED}(?P<quote>{_QUOTE}))(?:(?!(?P=quote))(?:\\++.|.)){{1,4096}}",
    rf"(?i)(?P<kept>{_NAME}{_QUOTE}, ?{_QUOTE}value{_QUOTE}: ?{_QUOTE})[^\"'\\]+",
    rf"(?i)(?P<kept><[\w:-]{{0,40}}{_NAME}>)[^<]{{1,4096}}(?=</)",
    r"(?P<kept>(?<!\S)(?:-u|--user) \\?[\"']?[^\s:]{1,99}:)[^\s\"'\\]+",
    r"(?i)(?P<kept>cookie: )[^\r\n\"']+",
    rf"(?i)(?P<kept>{_ASSIGNED}(?:(?:basic|bearer|token) )?)"
    rf"(?!{_CODE})"
    r"(?!\[secret\]|(?:basic|bearer|token) |null\b|none\b|[{\[])[^\s\"'\\,;]+",
    r"(?i)(?P<kept>--(?:password|token|api-key|secret) )[^\s\"'\\]+",
    r"(?i)(?P<kept>(?:password|passphrase|api key|secret key|secret|token) (?:is|was):? )"
    r"(?=\S{0,99}[\d_@#$%!-])\S{4,}",
)


class Masker:
    """Hides these secrets, and anything that is shaped like a credential."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = sorted({form for secret in secrets for form in _written_forms(secret)})
        longest_first = sorted(self.secrets, key=len, reverse=True)
        values = [re.escape(each) for each in longest_first if mask(each, [each]) == MASK]
        by_value = [f"(?P<kept>)(?:{'|'.join(values)})"] if values else []
        self._shapes = [re.compile(shape) for shape in (*by_value, *_SHAPES)]

    def __call__(self, text: str) -> str:
        """Return the masked text. Lines keep their numbers, so that code can still be cited."""
        for shape in self._shapes:
            text = shape.sub(_hidden, text)
        return text

    def excerpt(self, text: str, limit: int) -> str:
        """Return the start of a text, masked.

        It reads past the cut, to find a secret that spans it.
        """
        start = mask(text, self.secrets)[: limit + _LOOK_AHEAD]
        masked = self(start)
        if len(start) == limit + _LOOK_AHEAD:
            masked = masked[: -_LOOK_AHEAD // 2] + "…"
        return shorten(masked, limit)


def mask_json(value: Any, secrets: Iterable[str], longest: int | None = None) -> Any:
    """Return a JSON value with these secrets hidden by value, and its strings cut to `longest`."""
    forms = {form for secret in secrets for form in _written_forms(secret)}

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            text = storable(mask(item, forms))
            return shorten(text, longest) if longest else text
        if isinstance(item, dict):
            return {walk(key): walk(each) for key, each in item.items()}
        if isinstance(item, list):
            return [walk(each) for each in item]
        return mask(str(item), forms) if str(item) in forms else item

    return walk(value)


def _hidden(found: re.Match[str]) -> str:
    return found["kept"] + MASK + "\n" * found[0].count("\n")


def _written_forms(secret: str) -> set[str]:
    """Return a secret as it is, and as it stands in a URL or in JSON."""
    in_json = {json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    nested = {json.dumps(form)[1:-1] for form in in_json}
    return {secret, quote(secret, safe=""), *in_json, *nested}
