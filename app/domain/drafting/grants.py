"""Gives a drafted agent access to its model and to variables."""

import re
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from app.config import DRAFTED_RUN, AgentConfig
from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName, ModelProvider
from app.domain.agents import Agent
from app.domain.drafting.answers import VARIABLE_NAME
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.run_plan import RunPlan
from app.domain.secrets import granted_variables
from app.scanner import lacking_keys, variables_read
from schemas.questions import VARIABLES_QUESTION

_DOTENV = ".env"
_REACHES_A_MODEL = ("_KEY", "_URL", "_BASE", "_HOST", "_ENDPOINT")
_LACKS_ACCESS = re.compile(
    r"(?i:api.?key|credentials|authenticat|unauthori[sz]ed|environment variable)"
    r"|KeyError: '[A-Z][A-Z0-9_]+'|(?i:status.?code|error code): 40[13]"
)


@dataclass(frozen=True)
class _Variables:
    set: list[str]


class Grants:
    """What a drafted agent is given: variables, a .env file, or a model that Ratchet serves."""

    def __init__(self, draft: EvaluatorDraft, declared: AgentConfig, plan: RunPlan) -> None:
        self._draft, self._plan = draft, plan
        self._is_drafted = declared.run == DRAFTED_RUN
        self._model: str | None = draft.options.agent_model or declared.model
        self._requested: list[str] = draft.options.env
        self._earlier: list[str] = draft.reuse(Part.ENV) or []

    def applied(self, config: AgentConfig) -> AgentConfig:
        """Return the config with the grants. Each round checks again which variables are set."""
        draft = self._draft
        of_provider = draft.agent.variables if self._is_drafted and not self._model else []

        def find_set(session: Session) -> _Variables:
            agent = Agent.get(session, draft.options.agent_id)
            asked = [*of_provider, *self._earlier, *self._requested, *agent.granted]
            wanted = agent.unrevoked(asked)
            return _Variables(sorted(granted_variables(session, draft.source.project_id, wanted)))

        known = draft.task.step(f"variables {draft.round}", find_set, _Variables).set
        draft.parts.pop(Part.ENV, None)
        if granted := sorted(set(known).difference(config.env)):
            draft.parts[Part.ENV] = f"The agent was granted {', '.join(granted)}."
        env = [*config.env, *sorted({*known, *self._requested}.difference(config.env))]
        in_files = [name for names in draft.env_files.values() for name in names]
        has_access = any(name.endswith(_REACHES_A_MODEL) for name in (*known, *in_files))
        needs_stand_in = "OPENAI_API_KEY" in of_provider and not has_access
        if not self._model:
            draft.parts.pop(Part.MODEL, None)
        model = self._model or (self._stand_in() if needs_stand_in else None)
        return replace(config, env=env, model=model)

    def ask(self, config: AgentConfig, failure: str) -> None:
        """Ask a person what the agent needs, after a run that lacked access."""
        draft, given = self._draft, self._draft.given_names(config)
        lacking = {
            "Not set: {}.": [name for name in config.env if name not in given],
            "Its code also reads {}.": self.withheld(config),
            "Its example .env file also lists {}.": [
                name for name in draft.example_variables if name not in given
            ],
        }
        facts = [
            f"{draft.agent.name} cannot reach its model, or lacks a secret: {failure}",
            f"It was granted {', '.join(sorted(given)) or 'no secret'}.",
            *(form.format(", ".join(names)) for form, names in lacking.items() if names),
        ]
        refused = " and ".join(self._plan.refused_files)
        dotenv = f"with `{_DOTENV}` to give it {refused}, " if refused else ""
        draft.ask_until(
            f"{VARIABLES_QUESTION} {draft.source.project_id} {draft.round}",
            "\n".join(facts) + "\nWhat does it need? Answer with secrets, as NAME or "
            f"NAME=value, {dotenv}with a model to serve it such as {DEFAULT_LOCAL_MODEL}, or "
            f"with `retry` once you have corrected a secret or its {_DOTENV} file.",
            self._take,
        )

    def lacking(self, config: AgentConfig) -> list[str]:
        """Return the variables that it is granted or needs for its model, and that are not set."""
        given = self._draft.given_names(config)
        of_provider = self._draft.agent.variables if self._is_drafted and not self._model else []
        keys = lacking_keys(of_provider, given, self._draft.agent.model)
        return [name for name in dict.fromkeys([*config.env, *keys]) if name not in given]

    def withheld(self, config: AgentConfig) -> list[str]:
        """Return the variables that the agent's code reads, and that it was not granted.

        Such a variable may open a production system, so only a person grants it.
        """
        draft = self._draft
        others = {*config.env, *draft.given_names(config), *draft.agent.variables}
        return [name for name in variables_read(draft.code.values()) if name not in others]

    def names_a_lacking_variable(self, config: AgentConfig, failure: str) -> bool:
        """Tell whether an error names a variable that the project knows and the agent lacks."""
        draft = self._draft
        known = {*variables_read(draft.code.values()), *draft.example_variables}
        known.update(name for names in draft.env_files.values() for name in names)
        # pydantic-settings reports SHOP_URL as shop_url.
        words = {word.upper() if "_" in word else word for word in re.findall(r"\w+", failure)}
        return bool(words & known - draft.given_names(config))

    def _take(self, answer: str) -> None:
        names = answer.replace(",", " ").split()
        if answer in (_DOTENV, *self._plan.refused_files):
            self._plan.accept_refused_files()
        elif ":" in answer:
            self._model = str(ModelName.parse(answer))
            self._draft.parts[Part.MODEL] = f"The agent ran on {self._model}, as a person answered."
        elif any(map(VARIABLE_NAME.fullmatch, names)):
            self._requested = [*self._requested, *names]
        elif answer != "retry":
            raise InvalidInput("That answer names no secret and no model.")

    def _stand_in(self) -> str | None:
        draft, brain = self._draft, self._draft.brain
        if brain and brain.model.provider not in (ModelProvider.ANTHROPIC, ModelProvider.BEDROCK):
            draft.parts[Part.MODEL] = (
                f"OPENAI_API_KEY is not set, so the agent ran on the server of {brain.model}. "
                "A gain there may not hold on its own model."
            )
            return str(brain.model)
        model: str | None = draft.reuse(Part.MODEL)
        return model


def lacks_access(failure: str) -> bool:
    """Return whether an error reads like a missing or refused key or variable."""
    return bool(_LACKS_ACCESS.search(failure))
