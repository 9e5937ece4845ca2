"""Error signatures: what remains of a message without what differs from run to run.

Stored issues are found again by these, so a change here splits them.
"""

import re
from dataclasses import dataclass

from app.core.text import one_line, shorten

_LONGEST = 2000
_TYPE = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception|Exceeded|Timeout))(?::\s*|\Z)")
_HTTP_STATUS = re.compile(
    r"(?i:\b(?:error code|status[_ ]?code|status|http(?: error)?|error)[ :='\"]{1,4}"
    r"|\A(?=\d+ (?-i:[A-Z])))([45]\d\d)\b[ ,:-]*"
)
# An exception as repr() writes it, or a message that is all in quotes.
_QUOTED_WHOLE = re.compile(r"""(?s)(?:(\w+)\()?(["'])((?:\\.|(?!\2)[^\\])+)\2(?(1)\))""")
# SDKs wrap the real message in the text of a dictionary.
_WRAPPED = re.compile(r"""["'](?:message|error|detail)["']: ?(["'])((?:\\.|(?!\1)[^\\])+)\1""")
# In these, quoted text names a piece of code, and tells one bug from another.
_NAMES_CODE = re.compile(r"\A'\w+'\Z|has no attribute|module named|argument|is not defined")
_QUOTED = re.compile(r"""(?<!\w)(["'`]).*?\1(?!\w)""")
# Ids are ASCII. Some scripts put no space between them and the words around them.
_VARYING = (
    re.compile(r"(\w+://[^/\s]+)\S*"),
    re.compile(r"()[\w.+-]+@[\w.-]+", re.ASCII),
    re.compile(r"()(?<![\w/])(?:/[\w.-]+){2,}"),
    re.compile(r"()\b(?:req|call|run|msg|resp|chatcmpl|org|cus|thread)[_-](?=\w*[A-Z])\w{8,}"),
    re.compile(r"()[\w-]*\d[\w-]*", re.ASCII),
)
_RUN_OF_VALUES = re.compile(r"#(?:[\s,.:/+-]*#)+")
_FEWEST_WORDS = 3


@dataclass(frozen=True)
class ErrorSignature:
    """The text by which errors are grouped, and a readable form of one."""

    signature: str
    # The message without its wrapping, for people.
    summary: str


def read_failure(message: str, error_type: str | None = None) -> ErrorSignature:
    """Return the signature of an error message."""
    text = _last_line_of_traceback(message.strip())[:_LONGEST]
    if whole := _QUOTED_WHOLE.fullmatch(text):
        error_type = whole[1] or error_type
        # A KeyError's message is a name in quotes.
        is_name = whole[3].isidentifier()
        text = f"'{whole[3]}'" if is_name else whole[3]
    status = _HTTP_STATUS.search(text)
    while wrapped := _WRAPPED.search(text):
        text = wrapped[2]
    if typed := _TYPE.match(text):
        error_type, text = typed[1], text[typed.end() :]
    status = status or _HTTP_STATUS.search(text)
    text = one_line(text)
    kind = (error_type or "").rpartition(".")[2]
    pattern = _without_values(_HTTP_STATUS.sub("", text))
    # One layer reports the type and the next does not, so it counts only beside a bare message.
    if kind and len(re.findall(r"\w+", pattern)) < _FEWEST_WORDS:
        pattern, text = f"{kind}: {pattern}", f"{kind}: {text}".removesuffix(": ")
    if status and status[1] not in text:
        text = f"{status[1]} {text}"
    signature = f"{status[1] if status else ''} {pattern}".strip(" .:").casefold()
    return ErrorSignature(shorten(signature, 200), shorten(text, 160) or "no message was recorded")


def _last_line_of_traceback(message: str) -> str:
    if "Traceback (most recent call last)" not in message:
        # A JavaScript or Java stack follows its message.
        return re.split(r"\n\s+at ", message, maxsplit=1)[0]
    after = message.rpartition("Traceback (most recent call last)")[2].splitlines()[1:]
    return next((line for line in after if line[:1].strip()), message)


def _without_values(text: str) -> str:
    if not _NAMES_CODE.search(text):
        text = _QUOTED.sub("#", text)
    for varying in _VARYING:
        text = varying.sub(r"\1#", text)
    return _RUN_OF_VALUES.sub("#", text)
