"""What is sent to a brain, what comes back, and how a rewritten prompt is found in it."""

import re
from dataclasses import dataclass, field
from typing import Any, NotRequired, Protocol

from typing_extensions import TypedDict

from app.core.errors import Unavailable
from app.integrations.brains.profile import ModelProfile

# The marks of each family of models, as a server without a parser for them passes them on.
_THINKING = re.compile(
    r"\A(\s*(<(?P<tag>think|thinking|thought|seed:think)>.*?(</(?P=tag)>|\Z)"
    r"|\[THINK\].*?(\[/THINK\]|\Z)|◁think▷.*?(◁/think▷|\Z)"
    r"|<\|channel\|>analysis.*?(<\|channel\|>final<\|message\|>|\Z)))+",
    re.DOTALL,
)
# Some chat templates put the opening tag into the prompt, so that only the closing one is sent.
# A tag in quotes or backticks is one that the answer speaks of.
_END_OF_THINKING = re.compile(r"(?<![`'\"])</(think|thinking)>|</(think|thinking)>(?![`'\"])")


class Message(TypedDict):
    """A message to or from a model, as in OpenAI's chat API."""

    role: str
    # Text, or a list of parts.
    content: Any
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str | None]
    # The turn as its provider gave it, in pydantic-ai's JSON.
    native: NotRequired[str | None]


# The tiny call that checks a model's URL, name and key. No API allows a shorter limit.
PROBE: list[Message] = [{"role": "user", "content": "Reply with one word: ok"}]
PROBE_TOKENS = 16
_FENCE = re.compile(r"^[ \t]*(?P<ticks>`{3,})(?P<language>[\w+-]*)[ \t]*\r?$", re.MULTILINE)
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(new|better|improved|revised|updated|rewritten|final|corrected)\b.{0,30}"
    r"\b(instruction|prompt|version)|\bhere(.s| is)\b.{0,30}\b(instruction|rewrite)"
)


class Busy(Unavailable):
    """A rate limit or an outage, so another try may work."""

    # What the server asked for, in Retry-After.
    wait_seconds: float | None = None


class Unreachable(Busy):
    """No connection could be made to the model's server."""


class RequestRefused(Unavailable):
    """The server does not take this request, though it may take another."""


@dataclass(frozen=True)
class BrainReply:
    """A model's reply, with its tokens and cost where they are known."""

    text: str
    cut_off: bool = False
    tokens: int | None = None
    cost_usd: float | None = None
    # Only where the model calls tools: its whole turn, to be sent back with their results.
    tool_turn: Message | None = field(default=None, repr=False)

    @property
    def answer(self) -> str:
        """The text without the reasoning that some models put first."""
        if _THINKING.match(self.text):
            return _THINKING.sub("", self.text).strip()
        end = _END_OF_THINKING.search(self.text)
        if end and f"<{end[1] or end[2]}>" not in self.text[: end.start()]:
            return self.text[end.end() :].strip()
        return self.text.strip()


class Answerer(Protocol):
    """A brain that can be asked a plain question."""

    @property
    def profile(self) -> ModelProfile:
        """The model's sizes."""

    def ask(self, prompt: str, *, max_tokens: int | None = None) -> BrainReply:
        """Return the model's reply to a prompt."""


@dataclass(frozen=True)
class _Block:
    """A fenced block, with the line that comes before it."""

    lead: str
    text: str


def rewrite_among_fences(answer: str, current: str) -> str | None:
    """Return the block that rewrites `current`, or None where the reply leaves that unclear.

    Beside it a reply may have chatter and fenced quotes, and the prompt fences of its own.
    """
    blocks = _outer_blocks(answer, current)
    if len(blocks) == 1:
        return blocks[0].text
    new = [block for block in blocks if not _is_quote(block.text, current)]
    announced = [block for block in new if _ANNOUNCEMENT.search(block.lead)]
    if len(announced) == 1:
        return announced[0].text
    if len(new) == 1 and new[0] is blocks[-1] and answer.endswith("```"):
        return new[0].text
    return None


def _outer_blocks(answer: str, current: str) -> list[_Block]:
    """Return the fenced blocks that lie in no other, or none if the fences do not pair up."""
    fences = list(_FENCE.finditer(answer))
    blocks: list[_Block] = []
    opened: list[re.Match[str]] = []
    end = 0
    for fence, following in zip(fences, [*fences[1:], None], strict=False):
        if not opened or (following and _opens_inner(opened[-1], fence, following, current)):
            opened.append(fence)
            continue
        start = opened.pop()
        if not opened:
            lead = answer[end : start.start()].strip().rpartition("\n")[2]
            blocks.append(_Block(lead, answer[start.end() : fence.start()].strip()))
            end = fence.end()
    return [] if opened else blocks


def _opens_inner(
    outer: re.Match[str], fence: re.Match[str], following: re.Match[str], current: str
) -> bool:
    """Return whether a fence within a block starts another, and does not end that block."""
    if fence["language"] or len(fence["ticks"]) < len(outer["ticks"]):
        return True
    before = fence.string[outer.end() : fence.start()].strip()
    after = fence.string[fence.end() : following.start()].strip()
    is_chatter = following["language"] or after.endswith(":") or _ANNOUNCEMENT.search(after)
    # As after "Answer like this:". But a quoted prompt may end in a colon too.
    ends_quote = _is_quote(before, current) and "```" not in current
    return before.endswith(":") and not is_chatter and not ends_quote


def _is_quote(text: str, current: str) -> bool:
    return " ".join(text.split()) in " ".join(current.split())
