"""Finds inputs that say the same in slightly other words.

Two inputs are near-duplicates when they differ only in case, punctuation and filler words, or when
one is the other with a few words added. A word in the place of another is a value, as in cases made
from one template, and so is an added word with a digit.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, TypeVar

import regex

from app.core.text import as_text, normalise

T = TypeVar("T")
Wording = tuple[str, ...]

# Where a script has no spaces, each character is a word. Brackets and operators can be the content.
_WORD = regex.compile(
    r"(?V1)[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+"
    r"|[\p{L}\p{M}\p{N}\p{Ps}\p{Pe}\p{Sm}]"
)
_APOSTROPHES = regex.compile("['\N{RIGHT SINGLE QUOTATION MARK}]")
_FILLERS = regex.compile(
    r"\b(?:(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|please|pls|plz|kindly"
    r"|(?:many )?thank(?:s| you)(?: in advance| a lot| so much| very much)?|thx|cheers|regards"
    r"|excuse me|sorry|u+m+|u+h+|erm|hm+|oh|ok|okay|so|well|just|actually|basically|really|btw)\b"
)
_MOST_ADDED_WORDS = 4
# More wordings than this, linked by added words, are a template with optional parts.
_LARGEST_GROUP = 12


def wording(value: Any) -> Wording:
    """Return the words of a text or a JSON value, without case, punctuation and filler words."""
    text = _APOSTROPHES.sub("", normalise(" ".join(_texts(value))))
    return tuple(_WORD.findall(_FILLERS.sub(" ", text)) or _WORD.findall(text) or [text])


def mentions(whole: Any, part: Any) -> bool:
    """Whether one value holds the wording of another."""
    return f" {' '.join(wording(part))} " in f" {' '.join(wording(whole))} "


def near_duplicates(inputs: Sequence[Any], answers: Sequence[Any] | None = None) -> list[list[int]]:
    """Return the positions of each group of two or more. Given answers, a group has only one."""
    positions: dict[Hashable, dict[Wording, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, value in enumerate(inputs):
        answer = None if answers is None else wording(answers[position])
        positions[answer][wording(value)].append(position)
    groups = (
        sorted(position for words in linked for position in by_wording[words])
        for by_wording in positions.values()
        for linked in _linked(set(by_wording))
    )
    return sorted(group for group in groups if len(group) > 1)


def connected(links: Iterable[Sequence[T]]) -> list[set[T]]:
    """Return the connected components of a graph, in which each link joins all of its members."""
    component_of: dict[T, set[T]] = {}
    for link in links:
        largest, *others = sorted(
            (component_of.setdefault(member, {member}) for member in link), key=len, reverse=True
        )
        for other in others:
            if component_of[next(iter(other))] is not largest:
                largest |= other
                component_of.update(dict.fromkeys(other, largest))
    return list({id(component): component for component in component_of.values()}.values())


def _linked(wordings: set[Wording]) -> Iterator[set[Wording]]:
    """Yield the sets of wordings that added words link."""
    # A sum of hashes tells in constant time that a shorter form is not there, for any length.
    sums, lengths = {sum(map(hash, words)) for words in wordings}, set(map(len, wordings))
    links = (
        (words, shorter)
        for words in wordings
        for shorter in _shorter_forms(words, sums, lengths)
        if shorter in wordings
    )
    groups = [group for group in connected(links) if len(group) <= _LARGEST_GROUP]
    yield from groups
    yield from ({words} for words in wordings.difference(*groups))


def _shorter_forms(words: Wording, sums: set[int], lengths: set[int]) -> Iterator[Wording]:
    """Yield the words without a few in a row, or without a few from both ends."""
    upto, length = [0, *accumulate(map(hash, words))], len(words)
    for count in range(1, min(_MOST_ADDED_WORDS, length // 3) + 1):
        if length - count not in lengths:
            continue
        for start in range(length - count + 1):
            end = start + count
            if upto[-1] - upto[end] + upto[start] in sums and not _has_digit(words[start:end]):
                yield words[:start] + words[end:]
        for start in range(1, count):
            end = length - count + start
            if upto[end] - upto[start] in sums and not _has_digit(words[:start] + words[end:]):
                yield words[start:end]


def _has_digit(words: Wording) -> bool:
    return any(map(str.isdigit, "".join(words)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield as_text(value)
