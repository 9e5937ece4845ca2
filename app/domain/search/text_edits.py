"""Splits the difference between two texts into edits of lines and sentences, and applies some."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

# Each piece starts with the white space before it.
_PIECE_START = re.compile(r"(?<=\S)(?=[ \t]*\n)|(?<=[^\W\d]{2}[.!?])(?= +[^\sa-z])")
# A piece that goes on from the one before it, and one that the next goes on from.
_CONTINUES = re.compile(r"\s*\n[ \t]|\s*[)\]}]|\s*</|\s*\Z")
_OPENS = re.compile(r"([:,(\[{]|^\s*#.*|<\w+>)\Z")
# From this share of words in common, a piece is another's new wording.
_ALIKE = 0.6


@dataclass(frozen=True, order=True)
class TextEdit:
    """A span of a text, and what replaces it. Positions count a line break before the text."""

    start: int
    end: int
    text: str

    def overlaps(self, other: "TextEdit") -> bool:
        """Return whether only one of the two edits can be applied."""
        return self != other and self.start < other.end and other.start < self.end


def replacement(old: str, new: str) -> TextEdit:
    """Return the edit that replaces a whole text. It overlaps every other."""
    return TextEdit(-1, len(old) + 2, new)


def edits_between(old: str, new: str) -> list[TextEdit]:
    """Return the edits that turn one text into the other, or one if little of it is kept."""
    before, after = _pieces(old), _pieces(new)
    places = [0, *accumulate(map(len, before))]
    old_lines, new_lines = ([piece.strip() for piece in each] for each in (before, after))
    matcher = SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    edits = [
        edit
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag != "equal"
        for edit in _edits_of(before[start:end], after[first:last], places[start])
    ]
    is_new = sum(edit.end - edit.start for edit in edits) > len(old) / 2
    # Half of a fenced block would be worse than none.
    cuts_block = any("```" in it.text + f"\n{old}"[it.start : it.end] for it in edits)
    return [replacement(old, new)] if is_new or cuts_block or not edits else edits


def with_edits(old: str, edits: Iterable[TextEdit]) -> str:
    """Return the text with edits that do not overlap. Additions at one place keep their order."""
    text, parts, done = f"\n{old}", [], 0
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        if edit.start < 0:
            return edit.text
        parts += [text[done : edit.start], edit.text]
        done = edit.end
    return ("".join(parts) + text[done:]).removeprefix("\n")


def _pieces(text: str) -> list[str]:
    """Return the lines and sentences, with a heading or an indented line joined to its own."""
    pieces: list[str] = []
    for piece in _PIECE_START.split(f"\n{text}"):
        if pieces and (_CONTINUES.match(piece) or _OPENS.search(pieces[-1])):
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return pieces


def _edits_of(removed: Sequence[str], added: Sequence[str], place: int) -> Iterator[TextEdit]:
    """Yield an edit for each piece that is reworded, removed or added at one place."""
    left = list(added)
    for piece in removed:
        at = next((at for at, other in enumerate(left) if _are_alike(piece, other)), None)
        if at is None:
            yield TextEdit(place, place + len(piece), "")
        else:
            yield from (TextEdit(place, place, other) for other in left[:at])
            yield TextEdit(place, place + len(piece), left[at])
            del left[: at + 1]
        place += len(piece)
    yield from (TextEdit(place, place, other) for other in left)


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one.split(), other.split()).ratio() >= _ALIKE
