"""Splits cases by hash, so that near-duplicates stay together and a case keeps its split.

Two inputs are near-duplicates when they differ only in case, punctuation and filler words, or when
one is the other with a few words added. A word in the place of another is a value, as in cases made
from one template, and so is an added word with a digit.
"""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Protocol, TypeVar

import regex

from app.core.text import as_text, digest, normalise
from app.domain.datasets.models import Split

_BY_EXPOSURE = list(Split)
T = TypeVar("T")
Wording = tuple[str, ...]

# Where a script has no spaces, each character is a word. Brackets and operators can be the content,
# and so can a number's sign.
_WORD = regex.compile(
    r"(?V1)(?:(?<![\w-])-(?=\d))?[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+"
    r"|[\p{L}\p{M}\p{N}\p{Ps}\p{Pe}\p{Sm}]"
)
# Apostrophes, invisible characters, and the accents of Latin letters.
_IGNORED = regex.compile(r"['\u2019\p{Cf}]|(?<=[a-z])\p{Mn}+")
_FILLERS = regex.compile(
    r"\b(?:(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|please|pls|plz|kindly"
    r"|(?:many )?thank(?:s| you)(?: in advance| a lot| so much| very much)?|thx|cheers|regards"
    r"|excuse me|sorry|u+m+|u+h+|erm|hm+|oh|ok|okay|so|well|just|actually|basically|really|btw)\b"
)
_MOST_ADDED_WORDS = 4
# More wordings than this, linked by added words, are a template with optional parts.
_LARGEST_GROUP = 12


class Groupable(Protocol):
    """What decides a case's unit."""

    @property
    def input(self) -> Any:
        """The case's input."""

    @property
    def expected(self) -> Any:
        """Its expected answer."""

    @property
    def group(self) -> str | None:
        """The group that the user gave it."""


def fingerprint(case_input: Any) -> str:
    """Return a hash of an input that ignores case and spacing."""
    return digest(_normalised(case_input))


def units(cases: Sequence[Groupable], fingerprints: Sequence[str]) -> list[str]:
    """Return each case's unit. Duplicates, near-duplicates and the cases of a group share one.

    A unit is named by its group, or else by the fingerprint of its shortest input.
    """
    inputs, answers = [case.input for case in cases], [case.expected for case in cases]
    links = [[fingerprints[at] for at in group] for group in near_duplicates(inputs, answers)]
    lengths = {}
    for case, mark in zip(cases, fingerprints, strict=True):
        lengths[mark] = len(normalise(as_text(case.input)))
        if case.group is not None:
            links.append([mark, digest(["group", normalise(case.group)])])
    names: dict[str, str] = {}
    for unit in connected(links):
        names.update(dict.fromkeys(unit, min(unit, key=lambda it: (lengths.get(it, -1), it))))
    return [names.get(mark, mark) for mark in fingerprints]


def earlier_versions(
    inputs: Mapping[str, Any], earlier: Mapping[str, Any]
) -> dict[str, Collection[str]]:
    """Match inputs with earlier ones, all by fingerprint: with themselves, or else reworded.

    Answers are left out of it, since a case with a corrected label is not a new one.
    """
    found: dict[str, Collection[str]] = {mark: [mark] for mark in inputs if mark in earlier}
    if earlier and (new := [mark for mark in inputs if mark not in earlier]):
        marks = [*new, *earlier]
        for group in near_duplicates([*(inputs[mark] for mark in new), *earlier.values()]):
            if known := [marks[position] for position in group if position >= len(new)]:
                found.update((marks[position], known) for position in group if position < len(new))
    return found


def split_of(unit: str) -> Split:
    """Return the split of a new unit: 30% train, 30% validation and 40% holdout."""
    place = int(unit[-8:], 16) / 16**8
    return Split.TRAIN if place < 0.3 else Split.VALIDATION if place < 0.6 else Split.HOLDOUT


def splits(case_units: Sequence[str], earlier: Sequence[Split | None]) -> list[Split]:
    """Return each case's split, given the one that it had before, if any.

    A unit that joins cases from several splits goes to the most exposed of them, so no case that
    anyone may have seen can enter the holdout.
    """
    seen_in = defaultdict(list)
    for unit, split in zip(case_units, earlier, strict=True):
        if split:
            seen_in[unit].append(split)
    chosen = {unit: most_exposed(known) for unit, known in seen_in.items()}
    return [chosen.get(unit) or split_of(unit) for unit in case_units]


def most_exposed(seen_in: Iterable[Split]) -> Split:
    """Return the split that is most seen: train before validation before holdout."""
    return min(seen_in, key=_BY_EXPOSURE.index)


def _normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return normalise(value if isinstance(value, str) else json.dumps(value))


def wording(value: Any) -> Wording:
    """Return the words of a text or a JSON value, without case, punctuation and filler words."""
    text = unicodedata.normalize("NFD", normalise(" ".join(_texts(value))))
    text = unicodedata.normalize("NFC", _IGNORED.sub("", text))
    return tuple(_WORD.findall(_FILLERS.sub(" ", text)) or _WORD.findall(text) or [text])


def mentions(whole: Any, part: Any) -> bool:
    """Return whether one value holds the wording of another."""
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
