"""Says what a candidate changes. It goes by the candidate's files, so it matches the patch."""

import json
from collections.abc import Iterator, Mapping, Sequence

from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.changes import CodeEdit, Files, Prompts, Swap
from app.domain.search.slots import SearchSlot
from app.slots import Prompt, split_address, with_setting


def describe_change(
    slots: Mapping[str, SearchSlot],
    prompts: Prompts,
    files: Files,
    changes: Sequence[Swap | CodeEdit],
) -> str:
    """Return the swaps, prompts, examples and code edits that differ from the baseline."""
    swaps = [describe_swap(it) for it in changes if isinstance(it, Swap) and _holds(it, files)]
    texts = [part for address, slot in slots.items() for part in _of_prompt(slot, prompts[address])]
    edits = [
        f"edit of {' and '.join(paths)}: {edit.summary}"
        for edit in changes
        if isinstance(edit, CodeEdit) and (paths := [it for it in edit.paths if it in files])
    ]
    return ", ".join([*swaps, *texts, *edits]) or "no change"


def describe_swap(swap: Swap) -> str:
    """Return a swap as `name = value`."""
    return f"{split_address(swap.address)[1]} = {json.dumps(swap.value, ensure_ascii=False)}"


def _holds(swap: Swap, files: Files) -> bool:
    """Return whether the files have the swap's value. A later edit may have changed it."""
    content = files.get(split_address(swap.address)[0])
    try:
        return content is not None and with_setting(swap.address, content, swap.value) == content
    except InvalidInput:
        return False


def _of_prompt(slot: SearchSlot, prompt: Prompt) -> Iterator[str]:
    (old, old_examples), (new, examples) = map(slot.examples.split, (slot.original, prompt))
    if new != old:
        yield f"new {slot.label}"
    if examples != old_examples:
        yield counted(len(examples), "example") + (slot.name and f" for {slot.name}")
