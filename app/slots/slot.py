"""One prompt in one file."""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

from app.core.errors import InvalidInput
from app.slots.address import DATA_SUFFIXES, split_address, split_keys
from app.slots.data_files import DataPlace
from app.slots.literals import LiteralPlace
from app.slots.prompt import Prompt, full_text
from app.slots.template import Template
from app.syntax import decode_source, language_of


class _Place(Protocol):
    """Raises ValueError, with the reason, where there is no prompt or one cannot be written."""

    prompt: Prompt
    line: int

    def rewritten(self, prompt: Prompt) -> Iterator[str]:
        """Ways to write the file with this prompt, those closest to its present form first."""


class _WholeFile:
    def __init__(self, source: str) -> None:
        self.prompt: Prompt = source
        self.line = 1

    def rewritten(self, prompt: Prompt) -> Iterator[str]:
        assert isinstance(prompt, str)
        yield prompt
        # A file's first U+FEFF is read as its byte order mark.
        yield f"\ufeff{prompt}"


class Slot:
    """The prompt at an address in a file's content. Raises InvalidInput if there is none."""

    def __init__(self, address: str, content: bytes) -> None:
        self.address = address
        self.path, selector = split_address(address)
        self._content, self._file = content, decode_source(self.path, content)
        source = self._file.text
        try:
            if language_of(self.path):
                self._place: _Place = LiteralPlace(self.path, selector, self._file)
            elif self.path.lower().endswith(DATA_SUFFIXES):
                self._place = DataPlace(self.path, split_keys(selector), source)
            else:
                self._place = _WholeFile(source)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{address} is not a prompt: {error}.") from None
        self.prompt, self.line = self._place.prompt, self._place.line

    @property
    def plain(self) -> Prompt:
        """The prompt as a model is shown it: without CRLF and the last line's end."""
        if not isinstance(self.prompt, str):
            return self.prompt
        return self.prompt.replace("\r\n", "\n").rstrip("\r\n")

    @cached_property
    def template(self) -> Template:
        """The prompt's variables, and how the agent fills them."""
        holes = self._place.holes if isinstance(self._place, LiteralPlace) else {}
        return Template(full_text(self.plain), holes)

    def styled(self, plain: Prompt) -> Prompt:
        """Return a new plain prompt with the line endings of the current one."""
        if not isinstance(self.prompt, str) or not isinstance(plain, str):
            return plain
        text = plain.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in self.prompt else plain
        return text + self.prompt[len(self.prompt.rstrip("\r\n")) :]

    def write(self, prompt: Prompt) -> bytes:
        """Return the file with this prompt. Raises InvalidInput unless it reads back equal."""
        if prompt == self.prompt:
            return self._content
        if isinstance(prompt, str) != isinstance(self.prompt, str):
            raise InvalidInput(f"{self.address} cannot change between text and messages")
        problem = f"{self.address} would not read back as it was written"
        try:
            for text in self._place.rewritten(prompt):
                try:
                    content = self._file.encode(text)
                    if Slot(self.address, content).prompt == prompt:
                        return content
                except UnicodeEncodeError:
                    problem = f"the text does not fit the encoding of {self.path}"
                except InvalidInput:
                    continue
        except ValueError as error:
            problem = str(error)
        raise InvalidInput(problem)
