"""Finds a rewritten prompt in a reply that has several code fences."""

import re
from dataclasses import dataclass

_FENCE = re.compile(r"^[ \t]*(?P<ticks>`{3,})(?P<language>[\w+-]*)[ \t]*\r?$", re.MULTILINE)
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(new|better|improved|revised|updated|rewritten|final|corrected)\b.{0,30}"
    r"\b(instruction|prompt|version)|\bhere(.s| is)\b.{0,30}\b(instruction|rewrite)"
)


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
