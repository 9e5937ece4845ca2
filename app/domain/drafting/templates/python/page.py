"""Starts a Streamlit page for each case, and fills it in as a visitor would."""

from __future__ import annotations

import importlib.util
import json
import os
import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from .conversation import CONVERSATION
from .inputs import as_text
from .outputs import plain
from .script import Script, Stop

_IS_SECRET = re.compile(r"(?i)api.?key|password|secret|\btoken\b")
_KEY_VARIABLE = re.compile(r"(\w+?)_?(?:API_?KEY|_KEY|_TOKEN)")
_UNDOES = re.compile(r"(?i)clear|reset|delete|remove|new chat")
_MOST_RERUNS = 5


class Rerun(BaseException):
    """Starts the page again, with its session state."""


class Secrets(dict[str, str]):
    """Stands for st.secrets, with the granted variables."""

    def __getattr__(self, name: str) -> str:
        if name not in self:
            raise AttributeError(f"The variable {name} is not set.")
        return self[name]


class StreamlitPage(Script):
    """The case goes into the chat input, or else the first empty text field. Then one button is
    pressed. Without a known framework, the answer is what the page shows beside its own texts.
    """

    def _waits_for_input(self) -> bool:
        return False

    def _start(self) -> None:
        import streamlit

        spec = importlib.util.find_spec(self.module)
        self._source = Path(str(spec and spec.origin)).read_text("utf-8")
        self._has_chat = "chat_input(" in self._source
        self._is_sent = False
        self._fields: dict[str, str] = {}
        self._shown: list[str] = []
        self._problems: list[str] = []
        if not CONVERSATION.is_continued:
            streamlit.session_state.clear()
        with ExitStack() as stack:
            self._replace_widgets(streamlit, stack)
            for _ in range(_MOST_RERUNS):
                try:
                    super()._start()
                    break
                except Rerun:
                    continue
        if not self._outcome:
            self._outcome.append(self._shown_answer())

    def _replace_widgets(self, streamlit: Any, stack: ExitStack) -> None:
        shows = ("write", "markdown", "text", "code", "json", "success", "info", "write_stream")
        widgets: dict[str, Any] = {
            **dict.fromkeys(("text_input", "text_area"), self._text_field),
            **dict.fromkeys(("button", "form_submit_button"), self._button),
            **dict.fromkeys(("error", "exception"), self._error),
            **dict.fromkeys(shows, self._show),
            "chat_input": self._chat_input,
        }
        for name, widget in widgets.items():
            # The class serves the sidebar, columns and other containers.
            for owner in (streamlit, type(streamlit.sidebar)):
                stack.enter_context(patch.object(owner, name, partial(widget)))
        stack.enter_context(patch.object(streamlit, "stop", side_effect=Stop))
        stack.enter_context(patch.object(streamlit, "rerun", side_effect=Rerun))
        if not Path(".streamlit/secrets.toml").exists():
            stack.enter_context(patch.object(streamlit, "secrets", Secrets(os.environ)))

    def _text_field(self, label: str, value: str | None = "", *_: Any, **options: Any) -> Any:
        import streamlit

        key = options.get("key")
        if label not in self._fields:
            self._fields[label] = self._entered(label, value or "", key, options.get("type"))
        if key:
            streamlit.session_state[key] = self._fields[label]
        return self._fields[label]

    def _entered(self, label: str, default: str, key: str | None, kind: str | None) -> str:
        if kind == "password" or _IS_SECRET.search(label):
            return default or _variable_for(label)
        if isinstance(self._input, dict):
            names = [name for name in (key, label) if name in self._input]
            self._is_given = self._is_given or bool(names)
            if names or not self._has_chat:
                return as_text(self._input[names[0]]) if names else default
        if default or self._is_given or self._has_chat:
            return default
        self._is_given = True
        return as_text(self._input)

    def _chat_input(self, *_: Any, **__: Any) -> str | None:
        if self._is_sent:
            return None
        self._is_given = self._is_sent = True
        is_object = isinstance(self._input, dict)
        return as_text(self._input.get("input", self._input) if is_object else self._input)

    def _button(self, label: str = "", *_: Any, **options: Any) -> bool:
        if self._is_sent or self._has_chat or not self._is_given or _UNDOES.search(label):
            return False
        self._is_sent = True
        if callback := options.get("on_click"):
            callback(*options.get("args") or (), **options.get("kwargs") or {})
        return True

    def _show(self, *values: Any, **_: Any) -> str:
        shown = plain(values[0]) if values else ""
        text = shown if isinstance(shown, str) else json.dumps(shown, default=str)
        if self._is_given and text.strip() not in self._source and text != as_text(self._input):
            # A streamed answer is shown again with each piece, and often with a cursor.
            if self._shown and text.startswith(self._shown[-1].rstrip("▌ ")):
                self._shown.pop()
            self._shown.append(text)
        return text

    def _error(self, problem: Any, *_: Any, **__: Any) -> None:
        self._problems.append(str(problem))

    def _shown_answer(self) -> str | Exception:
        if self._problems:
            return RuntimeError(f"The page shows an error: {self._problems[-1]}")
        if self._shown and not self._methods:
            return "\n\n".join(self._shown)
        empty = ", ".join(repr(label) for label, value in self._fields.items() if not value)
        return TypeError(
            f"The page {self.module} gave no answer. Its empty fields: {empty or 'none'}. A case "
            "whose input is an object fills fields by their labels. A field for a key gets the "
            "granted variable of that name, as 'OpenAI key' gets OPENAI_API_KEY."
        )


def _variable_for(label: str) -> str:
    """Return the key whose provider the label names first."""
    words = re.findall(r"[A-Z0-9]+", label.upper())
    keys = {
        found[1].replace("_", ""): value
        for name, value in os.environ.items()
        if (found := _KEY_VARIABLE.fullmatch(name))
    }
    names = (
        "".join(words[start : start + length]).removesuffix("API")
        for start in range(len(words))
        for length in (2, 1)
    )
    return next((keys[name] for name in names if name in keys), "")
