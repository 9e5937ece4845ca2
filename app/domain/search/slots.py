"""A slot as a search sees it: its role, its readable name, and its instruction and examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.domain.datasets import Case
from app.domain.search.examples import ExampleWriter
from app.slots import Prompt, Slot, SlotKind, SlotRole, Template, instruction, with_instruction

_LABELS = {
    SlotKind.INSTRUCTION: "instruction of {}",
    SlotKind.TOOL_DESCRIPTION: "description of {}",
    SlotKind.PARAMETER_DESCRIPTION: "description of the parameter {}",
    SlotKind.TASK: "text of the task {}",
}


@dataclass(frozen=True)
class SearchSlot:
    """One of the texts that a search may change."""

    role: SlotRole
    # Empty for an agent's only instruction, which needs none.
    name: str
    original: Prompt
    template: Template
    examples: ExampleWriter

    @property
    def label(self) -> str:
        """What it is, such as "description of cancel_flight". No two slots have the same."""
        return _LABELS[self.role.kind].format(self.name) if self.name else "instruction"

    def text_in(self, prompt: Prompt) -> str:
        """Return the text that a brain rewrites: the instruction, without a search's examples."""
        return instruction(self.examples.split(prompt)[0])

    def with_text(self, prompt: Prompt, text: str) -> Prompt:
        """Return the prompt with that text replaced, and with its examples."""
        bare, examples = self.examples.split(prompt)
        if text == instruction(bare):
            return prompt
        new = with_instruction(bare, text)
        return self.examples.add(new, examples) if examples else new

    def merged(self, prompt: Prompt, other: Prompt) -> Prompt:
        """Return the prompt with the other's text, and its examples, where it has the original."""
        if self.text_in(prompt) == self.text_in(self.original):
            prompt = self.with_text(prompt, self.text_in(other))
        old, mine, theirs = (self.examples.split(it)[1] for it in (self.original, prompt, other))
        return self.examples.add(prompt, theirs) if mine == old != theirs else prompt


def search_slots(
    slots: Mapping[str, Slot], roles: Mapping[str, SlotRole], train: Sequence[Case]
) -> dict[str, SearchSlot]:
    """Return the slots by address. One that has no name of its own is called by its address."""
    known = {address: roles.get(address, SlotRole()) for address in slots}
    uses = Counter((role.kind, role.name) for role in known.values())
    found = {}
    for address, role in known.items():
        slot = slots[address]
        name = role.name if role.name and uses[role.kind, role.name] == 1 else address
        if len(slots) == 1 and role.kind is SlotKind.INSTRUCTION:
            name = ""
        writer = ExampleWriter(slot.template, train)
        found[address] = SearchSlot(role, name, slot.plain, slot.template, writer)
    return found
