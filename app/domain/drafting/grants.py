"""What a drafted agent is given to reach its model: variables, a .env file, or a served model."""

import re
from dataclasses import replace

from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName, Provider
from app.domain.drafting.draft import Draft, Part
from app.domain.projects.secrets import granted_variables
from app.scanner.config import AgentConfig
from app.scanner.needs import DRAFTED_RUN, variables_read
from schemas.questions import VARIABLES_QUESTION

_DOTENV = ".env"
_REACHES_A_MODEL = ("_KEY", "_URL", "_BASE", "_HOST", "_ENDPOINT")
_NAME = re.compile(r"(?!RATCHET_|LOOP_KEY$)[A-Z_][A-Z0-9_]*")
_LACKS_ACCESS = re.compile(
    r"(?i:api.?key|credentials|authenticat|unauthori[sz]ed|environment variable)"
    r"|KeyError: '[A-Z][A-Z0-9_]+'|(?i:status.?code|error code): 40[13]"
)


class Grants:
    def __init__(self, draft: Draft, declared: AgentConfig) -> None:
        self._draft = draft
        self._is_drafted = declared.run == DRAFTED_RUN
        self._model: str | None = draft.task.input.get("agent_model") or declared.model
        self._requested: list[str] = draft.task.input.get("env") or []
        self._earlier: list[str] = draft.reuse(Part.ENV) or []
        self._copy: list[str] = (draft.reuse(Part.COPY) or []) if self._has_dotenv else []

    def applied(self, config: AgentConfig, round_number: int) -> AgentConfig:
        """Each round looks again at which variables are set, since a person may have added one."""
        draft = self._draft
        of_provider = draft.subject.variables if self._is_drafted and not self._model else []
        wanted = [*of_provider, *self._earlier]
        known = draft.task.step(
            f"variables {round_number}",
            lambda session: {
                "set": sorted(granted_variables(session, draft.source.project_id, wanted))
            },
        )["set"]
        added = sorted({*known, *self._requested}.difference(config.env))
        draft.parts.pop(Part.ENV, None)
        if added:
            draft.parts[Part.ENV] = f"The agent was granted {', '.join(added)}."
        env = [*config.env, *added]
        copy = list(dict.fromkeys([*config.copy, *self._copy]))
        has_access = any(name.endswith(_REACHES_A_MODEL) for name in {*known, *self._requested})
        needs_stand_in = "OPENAI_API_KEY" in of_provider and not (has_access or self._has_dotenv)
        if not self._model:
            draft.parts.pop(Part.MODEL, None)
        model = self._model or (self._stand_in() if needs_stand_in else None)
        return replace(config, env=env, copy=copy, model=model)

    def ask(self, config: AgentConfig, failure: str, round_number: int) -> None:
        read = self.withheld(config)
        facts = [
            f"{self._draft.subject.name} cannot reach its model, or lacks a variable: {failure}",
            f"It was granted {', '.join(config.env) or 'no variable'}.",
            *([f"Its code also reads {', '.join(read)}."] if read else []),
        ]
        dotenv = f"with `{_DOTENV}` to give it that file, " if self._has_dotenv else ""
        self._draft.ask_until(
            f"{VARIABLES_QUESTION} {self._draft.source.project_id} {round_number}",
            "\n".join(facts) + "\nWhat does it need? Answer with the names of variables, without "
            f"their values, {dotenv}with a model to serve it such as {DEFAULT_LOCAL_MODEL}, or "
            "with `retry`.",
            self._take,
        )

    def withheld(self, config: AgentConfig) -> list[str]:
        """Such a variable may open a production system, so only a person grants it."""
        read = variables_read(self._draft.code.values())
        return [name for name in read if name not in (*config.env, *self._draft.subject.variables)]

    def _take(self, answer: str) -> None:
        names = answer.replace(",", " ").split()
        if answer == _DOTENV and self._has_dotenv:
            self._copy = [_DOTENV]
            self._draft.parts[Part.COPY] = f"The agent was given {_DOTENV}."
        elif ":" in answer:
            self._model = str(ModelName.parse(answer))
            self._draft.parts[Part.MODEL] = f"The agent ran on {self._model}, as a person answered."
        elif names and all(map(_NAME.fullmatch, names)):
            self._requested = [*self._requested, *names]
        elif answer != "retry":
            raise InvalidInput("That answer names no variable and no model.")

    def _stand_in(self) -> str | None:
        draft, brain = self._draft, self._draft.brain
        if brain and brain.model.provider is not Provider.ANTHROPIC:
            draft.parts[Part.MODEL] = (
                f"OPENAI_API_KEY is not set, so the agent ran on the server of {brain.model}. "
                "A gain there may not hold on its own model."
            )
            return str(brain.model)
        model: str | None = draft.reuse(Part.MODEL)
        return model

    @property
    def _has_dotenv(self) -> bool:
        return self._is_drafted and (self._draft.source.folder / _DOTENV).is_file()


def lacks_access(failure: str) -> bool:
    return bool(_LACKS_ACCESS.search(failure))
