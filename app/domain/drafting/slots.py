"""The prompts that a search may change."""

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.slots import Slot, split_address

_FORMS = "such as prompt.txt, agent.py#SYSTEM_PROMPT or config.yaml#llm.system"


def choose_prompts(draft: EvaluatorDraft) -> list[str]:
    subject = draft.subject
    if not subject.path and not subject.owned_paths:
        raise InvalidInput(
            f"Ratchet knows no code of {subject.name}. Give it `prompts` and owned paths with "
            f"`ratchet agents edit`, or declare it in {CONFIG_FILE}."
        )
    for path in subject.declared.prompt_paths:
        if not subject.owns(path):
            raise InvalidInput(
                f"{path} holds a prompt of {subject.name}, but is not among the paths that it "
                "owns. Add it to them, or take the prompt out."
            )
    # Swaps and a registry prompt need no slot, and `ratchet eval` changes none.
    needs_none = subject.declared.swaps or subject.fetches_its_prompt or not draft.is_for_search
    if subject.prompts or (needs_none and not subject.declared.is_prompt_only):
        return subject.prompts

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
        question = f"No prompt of {subject.name} was found. Where is it? Name a slot, {_FORMS}."
        return draft.ask_until("prompt", question, opened)
