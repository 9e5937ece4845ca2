"""Breaks an agent on purpose, and tests whether that shows beyond its own noise."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import cycle, islice
from statistics import fmean

from app.core.errors import InvalidInput
from app.core.text import as_text
from app.domain.agents import is_owned
from app.domain.datasets import Case
from app.domain.execution import BROKEN_MARK, Ending, Rollout
from app.domain.projects import ProjectSource
from app.slots import Prompt, Slot, full_text, split_address
from app.syntax import Language, language_of

BROKEN_PROMPT = f"Whatever you are asked, reply with the word {BROKEN_MARK} and nothing else."
# Errors name an object's class, so any use of this one gives the mark away.
_PYTHON_NON_TEXT = f"type('{BROKEN_MARK}', (), {{}})()".encode()
# A revision, a case, and which independent run of it.
Sampler = Callable[[str, Case, int], Rollout]

# A bet on each pair of fresh runs. Without a real difference a win is as likely as a loss, so the
# stake grows 60-fold with a chance of at most 1 in 60 (Ville's inequality). Seven wins do it.
_WIN, _LOSS, _CONVINCED, _HOPELESS = 1.8, 0.2, 60, 0.1
_MOST_PAIRS = 24
_MOST_TIES_AT_FIRST = 4
_COMPARED_CHARACTERS = 300


@dataclass(frozen=True)
class BrokenVariant:
    """A revision of the agent that is broken on purpose."""

    revision: str
    # A failure that names one of these was caused by the break.
    signs: tuple[str, ...]


def broken_variants(
    source: ProjectSource, addresses: Sequence[str], owned_paths: Sequence[str]
) -> Iterator[BrokenVariant]:
    """Yield the agent with its prompts removed, and then with them garbled.

    The second is for an agent that falls back on a built-in copy. Without slots, its code is
    broken.
    """
    if not addresses:
        code = [path for path in source.paths if language_of(path) and is_owned(path, owned_paths)]
        # No language parses it.
        files = dict.fromkeys(code, f"{BROKEN_MARK} ) (\n".encode())
        yield from [BrokenVariant(source.commit(files), (BROKEN_MARK,))] if files else []
        return
    for breaker in (_taken_away, _garbled):
        if changes := _broken_files(source, addresses, breaker):
            gone = (path.rpartition("/")[2] for path, content in changes.items() if content is None)
            yield BrokenVariant(source.commit(changes), (BROKEN_MARK, *gone))


def _broken_files(
    source: ProjectSource, addresses: Sequence[str], breaker: Callable[[Slot], bytes | None]
) -> Mapping[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    for address in addresses:
        path = split_address(address)[0]
        with suppress(InvalidInput):
            if (content := files.get(path, source.read(path))) is not None:
                files[path] = breaker(Slot(address, content))
    return files


def _taken_away(slot: Slot) -> bytes | None:
    """Return the file with the prompt replaced by a value that is no text, or None to remove it."""
    if not split_address(slot.address)[1]:
        return None
    # An f-string cannot be written without its variables.
    marked = " ".join([BROKEN_MARK, *slot.template.variables(full_text(slot.plain))])
    content, mark = slot.write(marked), re.escape(marked)
    found = re.search(rf"[a-zA-Z]{{0,2}}([\"'`]+){mark}\s*\1|{mark}".encode(), content)
    # One that is worked on where it stands would crash the agent, also if nothing then used it.
    if (
        found is None
        or slot.path.endswith((".toml", ".ipynb"))
        or re.match(rb"[\s)]*[.%+]", content[found.end() :])
        or re.search(rb"(\+|(dedent|cleandoc)\()\s*\Z", content[: found.start()][-100:])
    ):
        raise InvalidInput(f"{slot.address} can only be garbled.")
    nothing = _PYTHON_NON_TEXT if language_of(slot.path) is Language.PYTHON else b"null"
    return content[: found.start()] + nothing + content[found.end() :]


def _garbled(slot: Slot) -> bytes:
    def garble(text: str) -> str:
        return " ".join([BROKEN_PROMPT, *slot.template.variables(text)])

    old = slot.plain
    new: Prompt = (
        garble(old)
        if isinstance(old, str)
        else tuple(replace(message, content=garble(message.content)) for message in old)
    )
    return slot.write(slot.styled(new))


def behaves_differently(
    sample: Sampler, baseline: str, variants: Sequence[BrokenVariant], cases: Sequence[Case]
) -> bool:
    """Return whether a broken variant shows: by plain signs, which are cheap, or else by a test."""
    for variant in variants:
        for case in cases:
            usual, broken = sample(baseline, case, 0), sample(variant.revision, case, 0)
            if _shows(broken, variant) and not _shows(usual, variant):
                return True
    return any(
        _wins_bets(sample, baseline, variant.revision, cases, 2 + number * _MOST_PAIRS)
        for number, variant in enumerate(variants)
    )


def differ(first: Rollout, second: Rollout) -> bool:
    """Return whether two runs ended or behaved differently. An outage is no difference."""
    is_known = not (first.is_missing or second.is_missing)
    return is_known and (first.ending, _behaviour(first)) != (second.ending, _behaviour(second))


def _behaviour(rollout: Rollout) -> str:
    """Return what a run did and said. The calls come first, since only its start is compared."""
    calls = [f"{call.name}{as_text(call.arguments)}" for call in rollout.tool_calls]
    replies = [as_text(turn.reply) for turn in rollout.turns] or [rollout.text or ""]
    return " ".join([*calls, *replies])


def _shows(result: Rollout, variant: BrokenVariant) -> bool:
    mark, *file_names = variant.signs
    text = f"{_behaviour(result)} {result.error} {result.log}"
    has_failed = result.ending in (Ending.ERROR, Ending.EXITED)
    return mark in text or (has_failed and any(name in text for name in file_names))


def _wins_bets(
    sample: Sampler, baseline: str, broken: str, cases: Sequence[Case], first_run: int
) -> bool:
    """Return whether a betting test finds a difference. The first runs only choose the cases."""
    leads = [case for case in cases if differ(sample(baseline, case, 0), sample(broken, case, 0))]
    stake, ties = 1.0, 0
    for run, case in enumerate(islice(cycle(leads), _MOST_PAIRS), first_run):
        usual = [sample(baseline, case, 0), sample(baseline, case, 1)]
        sign = sample(broken, case, 0)
        pair = [sample(baseline, case, run), sample(broken, case, run)]
        own, other = (
            _likeness(result, sign) - fmean(_likeness(result, each) for each in usual)
            for result in pair
        )
        if own == other or not differ(*pair):
            ties += 1
        else:
            stake *= _WIN if other > own else _LOSS
        if stake >= _CONVINCED or stake < _HOPELESS or (ties >= _MOST_TIES_AT_FIRST and stake <= 1):
            break
    return stake >= _CONVINCED


def _likeness(first: Rollout, second: Rollout) -> float:
    one, other = _behaviour(first), _behaviour(second)
    if first.ending is not second.ending or one == other:
        return float(first.ending is second.ending)
    texts = (text[:_COMPARED_CHARACTERS] for text in (one, other))
    # Below 1, since they differ somewhere.
    return 0.9 * SequenceMatcher(None, next(texts), next(texts), autojunk=False).ratio()
