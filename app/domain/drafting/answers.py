"""Keeps credentials out of a person's answers, which stay in a task's history."""

import re
from contextlib import suppress

from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.core.variables import is_ratchets_own
from app.domain.agents import Agent
from app.domain.drafting.access import grant_secrets
from app.domain.secrets import Masker, pasted_variables, store_secrets
from app.domain.tasks import Question, Task
from schemas.questions import VARIABLES_QUESTION

VARIABLE_NAME = re.compile(r"(?!RATCHET_|LOOP_KEY$)[A-Z_][A-Z0-9_]*")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_ASSIGNMENT = re.compile(r"\s*(export\s+)?[A-Z_][A-Z0-9_]*\s*=\s*\S+\s*")
_NO_VARIABLE = (
    "That answer names no secret and no model. Answer with NAME, with NAME=value, or with a "
    f"model such as {DEFAULT_LOCAL_MODEL}."
)


def without_credentials(session: Session, task: Task, question: Question, answer: str) -> str:
    """Return the answer to store in a task's history. No refusal repeats what was typed."""
    if question.choices:
        return answer
    if question.key.partition(" ")[0] == VARIABLES_QUESTION:
        return _of_variables(session, Agent.get(session, task.input["agent_id"]), question, answer)
    lines = [line for line in answer.splitlines() if line.strip()[:1] not in ("", "#")]
    if (lines and all(map(_ASSIGNMENT.fullmatch, lines))) or any(
        _is_credential(word) for word in answer.split() if word not in question.text
    ):
        raise InvalidInput(
            "That answer seems to hold a credential, and answers stay in the task's history. "
            "Store it among the project's secrets, and answer without it."
        )
    return answer


def _of_variables(session: Session, agent: Agent, question: Question, answer: str) -> str:
    """Grant the named secrets, store those with a value, and return the answer without values."""
    typed = answer.strip()
    is_quoted = typed in question.text.replace(",", " ").split()
    if typed in ("retry", ".env") or (is_quoted and not VARIABLE_NAME.fullmatch(typed)):
        return answer
    with suppress(InvalidInput):
        if "\n" not in typed and not _is_credential(typed):
            return str(ModelName.parse(typed))
    # An application's .env file may also hold its settings for Ratchet.
    given = {name: it for name, it in _variables(typed).items() if not is_ratchets_own(name)}
    is_named = any(VARIABLE_NAME.fullmatch(name) and it != "" for name, it in given.items())
    if not is_named or any(_is_credential(name) for name in given if name not in question.text):
        raise InvalidInput(_NO_VARIABLE)
    values = {name: value for name, value in given.items() if value}
    store_secrets(session, agent.project_id, values)
    # An empty value leaves a stored one as it is, and grants nothing.
    names = [name for name, value in given.items() if value != ""]
    grant_secrets(session, agent.id, names)
    return " ".join(names)


def _variables(text: str) -> dict[str, str | None]:
    """Read an answer as a .env file. One line may also list several names or assignments."""
    if "\n" in text:
        return pasted_variables(text)
    words = _WORD.findall(text) if "=" in text else text.replace(",", " ").split()
    words = [word.removesuffix(",") for word in words if word != "export"]
    is_list = all(VARIABLE_NAME.fullmatch(word.partition("=")[0]) for word in words)
    try:
        return pasted_variables("\n".join(words) if is_list else text)
    except InvalidInput:
        raise InvalidInput(_NO_VARIABLE) from None


def _is_credential(word: str) -> bool:
    """Return whether a word looks like a secret. `auth:run` and `API_KEY=$KEY` are references."""
    is_reference = re.fullmatch(r"[\w./-]+:[A-Za-z_.]+|\w+=\$\{?\w+\}?", word)
    return not is_reference and Masker()(word) != word
