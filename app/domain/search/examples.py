"""Writes worked examples into a prompt, and finds them there again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from app.core.text import as_text
from app.domain.datasets import Case
from app.slots import BLANK, Chat, Prompt, PromptMessage, Template, instruction, with_instruction

_HEADING = "Examples:"
_CALLS = "Tools to call: "


@dataclass(frozen=True)
class Demonstration:
    """An input with a good answer, and the tool calls that lead to it."""

    input: str
    # Empty where only the calls are known.
    answer: str
    calls: str = ""

    @property
    def length(self) -> int:
        """How many characters it adds to a prompt, without its headings."""
        return len(self.input) + len(self.answer) + len(self.calls)


def labelled_example(case: Case) -> Demonstration:
    """Return a case's input with its expected answer."""
    return Demonstration(as_text(case.input), as_text(case.expected))


class ExampleWriter:
    """Adds examples to one slot's prompt, and takes them out again.

    It knows a search's examples from a person's by their form and by their training inputs.
    """

    def __init__(self, template: Template, train: Sequence[Case]) -> None:
        self._template, self._train = template, train
        self.split = cache(self._split)

    def add(self, prompt: Prompt, examples: Sequence[Demonstration]) -> Prompt:
        """Return the prompt with these examples, in place of any that a search put there."""
        bare = self.split(prompt)[0]
        if not examples:
            return bare
        # Calls written into an assistant's message would teach the model to answer with such text.
        if isinstance(bare, str) or any(example.calls for example in examples):
            return with_instruction(bare, self._into_text(instruction(bare), examples))
        end = self._end_of_examples(bare)
        turns = [
            (self._question(bare, each.input), self._message("assistant", each.answer))
            for each in examples
        ]
        return (*bare[:end], *chain.from_iterable(turns), *bare[end:])

    def _split(self, prompt: Prompt) -> tuple[Prompt, tuple[Demonstration, ...]]:
        """Return the prompt without the examples that a search put there, and those."""
        text, examples = self._out_of_text(instruction(prompt))
        bare = with_instruction(prompt, text)
        if isinstance(bare, str):
            return bare, examples
        end, kept = self._end_of_examples(bare), list[PromptMessage]()
        inputs = [as_text(case.input) for case in self._train]
        asked = {self._question(bare, each): each for each in inputs}
        for message in bare[:end]:
            if kept and kept[-1] in asked and message.role == "assistant":
                examples += (Demonstration(asked[kept.pop()], self._unescaped(message.content)),)
            else:
                kept.append(message)
        return (*kept, *bare[end:]), examples

    def _end_of_examples(self, chat: Chat) -> int:
        """Return where examples end. The template for the user's input stays after them."""
        if any(it.role == "user" and self._template.variables(it.content) for it in chat[-2:]):
            return max(index for index, message in enumerate(chat) if message.role == "user")
        return len(chat)

    def _question(self, chat: Chat, text: str) -> PromptMessage:
        end = self._end_of_examples(chat)
        form = chat[end].content if end < len(chat) else ""
        if len(variables := self._template.variables(form)) != 1:
            return self._message("user", text)
        return PromptMessage("user", form.replace(variables[0], self._template.escape(text)))

    def _message(self, role: str, text: str) -> PromptMessage:
        return PromptMessage(role, self._template.escape(text))

    def _into_text(self, text: str, examples: Sequence[Demonstration]) -> str:
        shown = _HEADING + "".join(map(self._block, examples))
        # A prompt that ends by showing the input must still end that way.
        outline = self._template.outline(text)
        first = outline.find(BLANK, outline.rfind("\n\n") + 1)
        if first < 0:
            return f"{text}\n\n{shown}"
        line = outline.rfind("\n", 0, first) + 1
        return "\n\n".join(filter(None, [text[:line].rstrip("\n"), shown, text[line:]]))

    def _out_of_text(self, text: str) -> tuple[str, tuple[Demonstration, ...]]:
        if _HEADING not in text:
            return text, ()
        found: list[tuple[int, Demonstration]] = []
        rest = text
        for case in self._train:
            asked = as_text(case.input)
            start = self._block(Demonstration(asked, ""))
            if start not in rest:
                continue
            # Only a label may hold an empty line, since only a label can be known again.
            label = re.escape(self._written(as_text(case.expected)))
            answer = rf"(?:\nOutput: ({label}|(?:.|\n(?!\n))*))?"
            block = re.compile(rf"{re.escape(start)}\s*?(?:\n{_CALLS}(.*))?{answer}(?=\n\n|\Z)")
            if (match := block.search(rest)) and any(match.groups()):
                calls, said = (self._unescaped(each or "") for each in match.groups())
                found.append((text.find(match[0]), Demonstration(asked, said, calls)))
                rest = block.sub("", rest)
        if found:
            rest = re.sub(rf"\A{_HEADING}\n\n(?!Input: )", "", rest)
            rest = re.sub(rf"(\A|\n\n){_HEADING}(?=\n\n(?!Input: )|\Z)", "", rest)
        return rest, tuple(example for _, example in sorted(found, key=lambda each: each[0]))

    def _block(self, example: Demonstration) -> str:
        calls = example.calls and f"\n{_CALLS}{example.calls}"
        answer = example.answer and f"\nOutput: {example.answer}"
        return self._written(f"\n\nInput: {example.input}{calls}{answer}")

    def _written(self, text: str) -> str:
        return self._template.escape(text.replace("\r\n", "\n").rstrip())

    def _unescaped(self, text: str) -> str:
        for character in self._template.doubled:
            text = text.replace(character * 2, character)
        return text
