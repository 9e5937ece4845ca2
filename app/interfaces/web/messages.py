"""Shows Ratchet's messages on pages, with a link to the page that mends each cause."""

import re
from typing import Any, Self

from flask import g
from markupsafe import Markup, escape

from app.config import CONFIG_FILE
from app.core.database import Json
from app.core.offers import Offer, message_parts, without_marks

# What messages may name although no form sets it. The help page explains each.
SERVICE_VARIABLES = {
    "RATCHET_SECRET_KEY": "Encrypts stored keys and secrets. With another value, none can be read.",
    "RATCHET_ALLOWED_HOSTS": "The host names under which Ratchet answers.",
    "RATCHET_PROJECTS_DIR": "The only folder from which projects may be added.",
    "RATCHET_SANDBOX": "With `off`, agents run without a sandbox, and Ratchet does not ask.",
    "RATCHET_FLOWER_URL": "Where Flower runs, which shows the workers and queues.",
    "PROMPTS_URL": "An outside service that keeps the approval loop's prompts.",
    "LEARN_URL": "An outside service that reports the agents' rewards.",
    "TRACE_URL": "An outside service that reports the agents' runs.",
    "HTTPS_PROXY": "The proxy through which Ratchet reaches providers and channels.",
    "ALL_PROXY": "The same, for any kind of address.",
    "SSL_CERT_FILE": "The certificates that Ratchet trusts.",
}
_EXPLAINED_AT = {CONFIG_FILE: "/help#project"} | dict.fromkeys(SERVICE_VARIABLES, "/help#service")
_CODE_OR_EXPLAINED = re.compile(
    rf"`([^`\n]+)`|(?<![\w/])({'|'.join(map(re.escape, _EXPLAINED_AT))})\b"
)


class MarkedMessage(str):
    """A message's words, which remember its marks. A page that shows no links can use it as is."""

    __slots__ = ("marked",)
    marked: str

    def __new__(cls, marked: str) -> Self:
        """Return the words of a message that has marks."""
        message = super().__new__(cls, without_marks(marked))
        message.marked = marked
        return message


def marked(text: str | None) -> str:
    """Return a message with its marks."""
    return text.marked if isinstance(text, MarkedMessage) else text or ""


def remember_ids(path_ids: Json, shown: Json) -> None:
    """Note what the page is about, so that links can lead to the same agent or project."""
    ids: dict[str, Any] = dict(path_ids)
    records = {name: record for name, record in shown.items() if isinstance(record, dict)}
    for name, record in records.items():
        if record.get("id"):
            ids.setdefault(f"{name}_id", record["id"])
    for record in records.values():
        for name, value in record.items():
            if value and str(name).endswith("_id"):
                ids.setdefault(name, value)
    g.page_ids = ids


def prose(text: str | None) -> Markup:
    """Return one of Ratchet's messages as HTML, with its next steps as links."""
    return Markup("").join(
        _passage(part) if isinstance(part, str) else _offer(part)
        for part in message_parts(marked(text), g.get("page_ids"))
    )


def _passage(text: str) -> Markup:
    """Return text with its backticks as code, and with links for what the help page explains."""
    html, start = Markup(""), 0
    for found in _CODE_OR_EXPLAINED.finditer(text):
        name = found[1] or found[2]
        shown = Markup("<code>{}</code>").format(name) if found[1] else escape(name)
        html += text[start : found.start()]
        html += _link(_EXPLAINED_AT[name], shown) if name in _EXPLAINED_AT else shown
        start = found.end()
    return html + text[start:]


def _offer(offer: Offer) -> Markup:
    """Return a step's link. Where it leads only to the help page, it names the variable to set."""
    link, variable = _link(offer.page, offer.text), offer.values.get("variable")
    return link + Markup(" (<code>{}</code>)").format(variable) if variable else link


def _link(path: str, words: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(path, words)
