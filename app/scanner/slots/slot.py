"""A prompt that fills a whole file."""

from pathlib import PurePosixPath

from app.core.errors import InvalidInput
from app.core.text import decode
from app.scanner.slots.chat_files import parse_chat, splice_chat
from app.scanner.slots.prompt import Prompt

_CHAT_SUFFIXES = (".json", ".yaml", ".yml")
_CODE_SUFFIXES = (".py", ".ipynb", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".toml")


class Slot:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._suffix = PurePosixPath(path).suffix.lower()
        if self._suffix in _CODE_SUFFIXES:
            raise InvalidInput(
                f"Ratchet cannot edit a prompt inside {path}. Move it to a text file, or to a "
                ".json or .yaml list of messages, and name that under `prompts`."
            )
        self._file = decode(content, path)
        self.prompt = self._parse(self._file.text)

    def write(self, prompt: Prompt) -> bytes:
        """The file with this prompt in it. Raises InvalidInput unless it would read back equal."""
        source = self._file.text
        try:
            if isinstance(prompt, str):
                text = prompt.replace("\n", "\r\n") if "\r\n" in source else prompt
                text += source[len(source.rstrip("\r\n")) :]
            else:
                text = splice_chat(source, self._suffix == ".json", prompt)
            content = self._file.encode(text)
        except UnicodeEncodeError:
            raise InvalidInput(f"the text does not fit the encoding of {self.path}") from None
        except (KeyError, ValueError):
            raise InvalidInput(f"the layout of {self.path} cannot be kept") from None
        if self._parse(text) != prompt:
            raise InvalidInput(f"{self.path} would not read back as it was written")
        return content

    def _parse(self, text: str) -> Prompt:
        if self._suffix not in _CHAT_SUFFIXES:
            return text.replace("\r\n", "\n").rstrip("\r\n")
        try:
            return parse_chat(text, self._suffix == ".json")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(
                f"{self.path} is not a chat prompt: {error}. It should look like "
                '[{"role": "system", "content": "..."}].'
            ) from None
