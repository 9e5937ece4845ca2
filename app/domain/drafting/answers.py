"""Keeps credentials out of a person's answers, which stay in a task's history."""

import re
from contextlib import suppress
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.domain.secrets import Masker, store_secrets
from app.domain.tasks import Question
from schemas.questions import VARIABLES_QUESTION

VARIABLE_NAME = re.compile(r"(?!RATCHET_|LOOP_KEY$)[A-Z_][A-Z0-9_]*")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_ASSIGNMENT = re.compile(r"\s*(export\s+)?[A-Z_][A-Z0-9_]*\s*=\s*\S+\s*")


def without_credentials(session: Session, question: Question, answer: str) -> str:
    """Return the answer to store in a task's history. No refusal repeats what was typed."""
    kind, _, rest = question.key.partition(" ")
    if question.choices:
        return answer
    if kind == VARIABLES_QUESTION:
        return _of_variables(session, UUID(rest.partition(" ")[0]), question, answer)
    if _ASSIGNMENT.fullmatch(answer) or any(
        _is_credential(word) for word in answer.split() if word not in question.text
    ):
        raise InvalidInput(
            "That answer seems to hold a credential, and answers stay in the task's history. "
            "Store it among the project's secrets, and answer without it."
        )
    return answer


def _of_variables(session: Session, project_id: UUID, question: Question, answer: str) -> str:
    """Store each `NAME=value` as a secret of the project, and return the answer without values."""
    typed = answer.strip()
    if typed in ("retry", ".env") or typed in question.text.replace(",", " ").split():
        return answer
    with suppress(InvalidInput):
        if not _is_credential(typed):
            return str(ModelName.parse(typed))
    pairs = [word.partition("=") for word in _words(typed) if word != "export"]
    if not pairs or not all(
        VARIABLE_NAME.fullmatch(name) and not _is_credential(name) and bool(sign) == bool(value)
        for name, sign, value in pairs
    ):
        raise InvalidInput(
            "That answer names no variable and no model. Answer with NAME, with NAME=value, or "
            f"with a model such as {DEFAULT_LOCAL_MODEL}."
        )
    store_secrets(
        session, project_id, {name: _unquoted(value) for name, _, value in pairs if value}
    )
    return " ".join(name for name, _, _ in pairs)


def _words(text: str) -> list[str]:
    """Split an answer into words. Commas separate names, but may belong to a value."""
    if "=" not in text:
        return text.replace(",", " ").split()
    return [word.removesuffix(",") for word in _WORD.findall(text)]


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value


def _is_credential(word: str) -> bool:
    """Return whether a word looks like a secret. `auth:run` and `API_KEY=$KEY` are references."""
    is_reference = re.fullmatch(r"[\w./-]+:[A-Za-z_.]+|\w+=\$\{?\w+\}?", word)
    return not is_reference and Masker()(word) != word
