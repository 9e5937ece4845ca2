"""What a proposal must pass before anything is spent on it."""

import re
from collections.abc import Callable, Mapping, Sequence

from app.config import CONFIG_FILE, AgentConfig
from app.core.errors import InvalidInput
from app.core.text import MASK, as_text, normalise
from app.domain.datasets import Case
from app.domain.evaluation import asserted_labels
from app.domain.projects import ProjectSource
from app.domain.search.protocols import Files
from app.scanner import is_test
from app.slots import Prompt, Slot, Template, full_text, split_address

Prompts = Mapping[str, Prompt]

# A shorter input can turn up in a prompt by chance, so it counts only beside its answer.
_TELLING_WORDS = 5
_TELLING_CHARACTERS = 24
_NEARBY_CHARACTERS = 40


class CandidateRefused(Exception):
    pass


def open_slots(source: ProjectSource, config: AgentConfig) -> dict[str, Slot]:
    slots = {}
    for address in config.prompts:
        path, _ = split_address(address)
        if path in (CONFIG_FILE, config.cases) or is_test(path):
            raise InvalidInput(
                f"{path} is part of the evaluation or the tests, which Ratchet never edits. "
                f"Take it out of `prompts` in {CONFIG_FILE}."
            )
        content = source.read(path)
        if content is None:
            fix = "Commit it" if (source.folder / path).is_file() else "Correct `prompts`"
            raise InvalidInput(
                f"{CONFIG_FILE} names the prompt {path}, which is not among the project's "
                f"{'files' if source.base.is_snapshot else 'committed files'}. {fix}."
            )
        slots[address] = Slot(address, content)
    return slots


class Gates:
    def __init__(
        self, slots: Mapping[str, Slot], train: Sequence[Case], validation: Sequence[Case]
    ) -> None:
        self._slots = slots
        self._train = sorted((_words(as_text(case.input)) for case in train), key=len, reverse=True)
        self._validation = [
            (_words(as_text(case.input)), _words(_answer_of(case))) for case in validation
        ]

    def files_for(self, prompts: Prompts, earlier: Files | None = None) -> Files:
        """The changed files, on top of earlier changes. Raises Refused, with the reason."""
        files = dict(earlier or {})
        for address, prompt in prompts.items():
            if address not in self._slots:
                raise CandidateRefused(f"{address} is not one of the agent's prompts.")
            # Several slots may share a file.
            slot, original = self._slot_in(files, address), self._slots[address]
            if prompt != slot.plain:
                _require_variables(slot.template, slot.plain, prompt)
                self._require_no_leak(original.plain, prompt)
                try:
                    files[slot.path] = slot.write(slot.styled(prompt))
                except InvalidInput as error:
                    raise CandidateRefused(f"It cannot be written: {error}.") from None
        return files

    def prompts_in(self, files: Files) -> Prompts:
        return {address: self._slot_in(files, address).plain for address in self._slots}

    def require_sound(self, files: Files, read_base: Callable[[str], bytes | None]) -> None:
        """For whole files. Code may fill a variable that it adds, so only losses are refused."""
        for address, prompt in self.prompts_in(files).items():
            slot = self._slots[address]
            _require_variables(slot.template, slot.plain, prompt, may_add=True)
        for path, content in files.items():
            old, new = (
                (each or b"").decode(errors="replace") for each in (read_base(path), content)
            )
            self._require_no_leak(old, new)
            if self._quoted(path, new, files) - self._quoted(path, old, {}):
                raise CandidateRefused(f"It special-cases a training input in {path}.")

    def _quoted(self, path: str, text: str, files: Files) -> set[str]:
        """Return the training inputs in a file, apart from the examples in its prompts."""
        addresses = [address for address, slot in self._slots.items() if slot.path == path]
        prompts = _words(" ".join(full_text(self._slot_in(files, x).plain) for x in addresses))
        whole = _words(text)
        telling = filter(_is_telling, self._train)
        return {each for each in telling if whole.count(each) > prompts.count(each)}

    def _slot_in(self, files: Files, address: str) -> Slot:
        slot = self._slots[address]
        if slot.path not in files:
            return slot
        if (content := files[slot.path]) is None:
            raise CandidateRefused(f"It deletes {slot.path}, which holds a prompt.")
        try:
            return Slot(address, content)
        except InvalidInput as error:
            raise CandidateRefused(f"It breaks a prompt: {error}") from None

    def _require_no_leak(self, old: Prompt, new: Prompt) -> None:
        if MASK in full_text(new) and MASK not in full_text(old):
            raise CandidateRefused(f"It holds {MASK}, which stood for a granted variable's value.")
        before, text = _words(full_text(old)), _words(full_text(new))
        for question, answer in self._validation:
            if question.strip() and question in text and question not in before:
                # Training cases are fair to quote, also one that contains a validation input.
                rest = text
                for example in self._train:
                    rest = rest.replace(example, " ¶ ") if question in example else rest
                if _gives_away(rest, question, answer):
                    raise CandidateRefused("It quotes a validation case, which is leakage.")


def _require_variables(template: Template, old: Prompt, new: Prompt, may_add: bool = False) -> None:
    if objection := template.objection(full_text(old), full_text(new), may_add):
        raise CandidateRefused(objection)


def _answer_of(case: Case) -> str:
    """Return its expected answer, or else the first text that its assertions ask for."""
    asserted = [label.value for each in case.assertions or () for label in asserted_labels(each)]
    return asserted[0] if asserted and case.expected is None else as_text(case.expected)


def _is_telling(question: str) -> bool:
    return len(question.split()) >= _TELLING_WORDS or len(question) > _TELLING_CHARACTERS


def _gives_away(text: str, question: str, answer: str) -> bool:
    if _is_telling(question):
        return question in text
    return question != answer and any(
        answer in f" {after[: _NEARBY_CHARACTERS + len(answer)]}"
        for after in text.split(question)[1:]
    )


def _words(text: str) -> str:
    """Without case and punctuation, and padded so that only whole words match."""
    words = re.findall(r"[^\W_]+", normalise(text))
    return f" {' '.join(words)} "
