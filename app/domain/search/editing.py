"""The editor of a task: the brain itself, or a command-line program."""

from collections.abc import Callable
from typing import Protocol

from app.core.settings import settings
from app.domain.browsing import BrowsingBrain
from app.domain.search.applying import apply_blocks
from app.domain.search.code import Code
from app.domain.search.program_editor import ProgramEditor
from app.domain.tasks import MeteredBrain, TaskRun
from app.integrations.brains import ModelProfile
from app.integrations.editors import FORMAT, BadEdit, Edit, EditorName, read_blocks

Mask = Callable[[str], str]

_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS = 120_000, 5000
_TINY_REPLY_TOKENS = 800
_LONGEST_REPLY = 400_000
_RULES = """\
You may change only these paths: {owned}. Tests, checks, cases, ratchet.toml and the files that \
set up tests or dependencies must stay as they are. Keep the template variables of prompts. Make \
the smallest change that holds in general, and never special-case an example. [secret] stands for \
a hidden value: leave such lines as they are."""


class Editor(Protocol):
    def edit(self, code: Code, request: str) -> Edit:
        """A paid, recorded call. Raises Unavailable when no further one would work."""


def open_editor(task: TaskRun, brain: MeteredBrain, mask: Mask) -> Editor:
    asked = task.input.get("editor") if isinstance(task.input, dict) else task.input.editor
    # In a step, since a resumed task must find its calls under the same editor.
    chosen = task.step("editor", lambda _: {"name": asked or settings().editor})
    name = EditorName.parse(chosen["name"])
    if name.program:
        return ProgramEditor(task, name.program, name.model, mask)
    return _ChatEditor(brain, mask)


def code_room(profile: ModelProfile) -> int:
    """Return how many characters of code a prompt may show."""
    return profile.room(_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS)


def longest_code_reply(profile: ModelProfile) -> int | None:
    """Return the limit in tokens for a reply with code, where the model's usual one won't do."""
    return _TINY_REPLY_TOKENS if profile.reply_tokens < _TINY_REPLY_TOKENS else None


def with_rules(code: Code, request: str) -> str:
    return f"{request}\n\n{_RULES.format(owned=', '.join(code.owned_paths))}"


class _ChatEditor:
    def __init__(self, brain: MeteredBrain, mask: Mask) -> None:
        self._brain, self._mask = brain, mask

    def edit(self, code: Code, request: str) -> Edit:
        profile, readable = self._brain.profile, code.readable(self._mask)
        listing = code.listing(request, code_room(profile), readable)
        reply = BrowsingBrain(self._brain, readable).ask(
            f"This is the code of an LLM agent.\n\n{listing}\n\n{request}\n\n{FORMAT}",
            max_tokens=longest_code_reply(profile),
        )
        if reply.cut_off or len(reply.text) > _LONGEST_REPLY:
            return Edit(failure="The model's reply was cut off.")
        try:
            files = apply_blocks(read_blocks(reply.answer), code.read, self._mask)
        except BadEdit as error:
            return Edit(reply.answer, failure=str(error))
        return Edit(reply.answer, files, None if files else "The edit changes nothing.")
