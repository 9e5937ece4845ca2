"""Chooses the prompts that a search may change, and asks what fills their variables."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.config import CONFIG_FILE, AgentConfig
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.execution import THE_INPUT, unfilled_variables
from app.slots import Slot, split_address

_FORMS = "such as prompt.txt, agent.py#SYSTEM_PROMPT or config.yaml#llm.system"


def choose_prompts(draft: EvaluatorDraft) -> list[str]:
    """Return the addresses of the slots. If the agent needs one and has none, a person is asked."""
    agent = draft.agent
    if not agent.path and not agent.owned_paths:
        raise InvalidInput(
            f"Ratchet knows no code of {agent.name}. "
            f"{NextStep.EDIT_AGENT.link('Name its prompts and the files that may change')}, "
            f"or declare it in {CONFIG_FILE}."
        )
    for path in agent.declared.prompt_paths:
        if not agent.owns(path):
            raise InvalidInput(
                f"{path} holds a prompt of {agent.name}, but is not among the paths that it "
                "owns. Add it to them, or take the prompt out."
            )
    # Swaps and a registry prompt need no slot, and `ratchet eval` changes none.
    needs_none = agent.declared.swaps or agent.fetches_its_prompt or not draft.is_for_search
    # Descriptions alone are enough where a person has listed just those.
    is_listed = agent.descriptions and agent.table and agent.table.prompts
    if agent.prompts or is_listed or (needs_none and not agent.declared.is_prompt_only):
        return agent.prompts

    def opened(address: str) -> list[str]:
        path, _ = split_address(address)
        if (content := draft.source.read(path)) is None:
            raise InvalidInput(f"The project has no committed file {path}.")
        Slot(address, content)
        draft.parts[Part.PROMPTS] = f"{address}, as a person answered."
        return [address]

    try:
        return opened((draft.reuse(Part.PROMPTS) or [""])[0])
    except InvalidInput:
        question = f"No prompt of {agent.name} was found. Where is it? Name its place, {_FORMS}."
        return draft.ask_until("prompt", question, opened)


def with_prompt_values(draft: EvaluatorDraft, config: AgentConfig, case_input: Any) -> AgentConfig:
    """Return the config with a value for each variable of a prompt that is measured alone."""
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
        f"The prompt of {draft.agent.name} has the variable `{name}`, which the application "
        f"fills and the cases do not. What should it hold? Answer with its text, or with "
        f"`{THE_INPUT}` if it is the case's input."
    )
    return draft.ask_until(f"prompt variable {name}", question, str)
