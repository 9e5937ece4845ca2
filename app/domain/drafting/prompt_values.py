"""Asks what fills each variable of a prompt that is measured without its application."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.config import AgentConfig
from app.core.errors import InvalidInput
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.execution import THE_INPUT, unfilled_variables
from app.slots import Slot, split_address


def with_prompt_values(draft: EvaluatorDraft, config: AgentConfig, case_input: Any) -> AgentConfig:
    slots = [
        Slot(address, draft.source.read(split_address(address)[0]) or b"")
        for address in config.prompts
    ]
    prompts = [(slot.plain, slot.template) for slot in slots]
    names: list[str] = []
    # A variable that is code has no value to ask for. The trial then says so.
    with suppress(InvalidInput):
        names = unfilled_variables(prompts, case_input, config.prompt_values)
    if not names:
        return config
    earlier = draft.reuse(Part.PROMPT_VALUES) or {}
    values = {name: earlier.get(name) or _ask(draft, name) for name in names}
    draft.parts[Part.PROMPT_VALUES] = f"A person said what fills {', '.join(names)}."
    return replace(config, prompt_values={**config.prompt_values, **values})


def _ask(draft: EvaluatorDraft, name: str) -> str:
    question = (
        f"The prompt of {draft.subject.name} has the variable `{name}`, which the application "
        f"fills and the cases do not. What should it hold? Answer with its text, or with "
        f"`{THE_INPUT}` if it is the case's input."
    )
    return draft.ask_until(f"prompt variable {name}", question, str)
