"""Finds the number that a text gives as its answer, as people and models write numbers."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from text_to_num import alpha2digit

from app.core.text import after_reasoning

# A long output's answer stands near its end.
_LONGEST = 20_000
_SCALES = {
    "hundred": 2, "thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9, "b": 9,
    "trillion": 12,
}  # fmt: skip
_CURRENCY = "[$€£¥₹]"
_DIGITS = r"""
      (?<!\d,)(?:0,\d{3}|\d+,\d{4,})(?![\d]|[,.]\d)
    | \d{1,3}(?:,\d{2,3})*,\d{3}(?![\d])(?:\.\d+)?
    | \d{1,3}(?:[ \xa0\u202f\u2009'\u2019]\d{3})+(?![\d/])(?:[.,]\d+)?
    | \d{1,3}(?:\.\d{3})+,\d+ | \d{1,3}(?:\.\d{3}){2,}(?![\d.]\d)
    | (?<!\d,)\d+,\d{1,2}(?![\d]|[,.]\d)
    | \d+(?:\.\d+)? | (?<![\w.])\.\d+
"""
_NUMBER = re.compile(
    rf"""
    # Digits in a name, such as GPT-4 or H2O, are no number. A dash after a word is no sign.
    (?<![A-Za-z_^\d])(?<![A-Za-z]-)(?<!\^\{{)
    (?P<sign>(?<![\w%)])-|(?i:\b(?:minus|negative)\ ))?
    (?P<currency>{_CURRENCY}\ ?)?(?P<sign2>(?<={_CURRENCY})-)?
    (?:
        # These have no one decimal value, and are compared as written.
        (?P<written>
            (?:\d+(?:(?:[/-]\d+){{2,}}|(?::\d+)+) | [\d.]*\ ?(?:√\(?\d+\)?|π) | \d+\^\{{?-?\d+\}}?)
            (?:/\d+)?
        )
      | (?:(?P<whole>\d+)\ (?:and\ )?)?(?P<top>\d+(?:\.\d+)?)\ ?/\ ?(?P<bottom>0*[1-9]\d*)
      | (?P<digits>{_DIGITS})(?:[eE](?P<exponent>[-+]?\d{{1,3}})(?!\d))?
    )
    (?:\ ?(?P<scale>
        (?i:hundred|thousand|million|billion|trillion|bn) | (?<=\d)k | (?(currency)[KMB]|(?!))
    )\b)?
    (?P<percent>\ ?(?:%|(?i:per\ ?cent)\b))?
    """,
    re.VERBOSE,
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[\u2010-\u2013\u2212\uff0d]", "-"),
        (r"\b(?:USD|EUR|GBP|INR|Rs\.?)(?=\d)", "$"),
        (r"(?<=\d) ?(?:±|\+/-|\\pm) ?\d+(?:\.\d+)?", ""),
        (r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1"),
        (r"\{,\}", ","),
        (r"\\[,!;]|\\left|\\right|\\[()\[\]]|\^\{?\\circ\}?", ""),
        (r"\\([%$ ])", r"\1"),
        (r"\\sqrt\{?(\d+)\}?", r"√\1"),
        (r"\\pi\b", "π"),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))", r"\1\2/\3\4"),
        (r"(?<=\d) ?(?:\\times|\\cdot|[\u00d7x*]) ?10\^\{?([-+]?\d{1,3})\}?", r"e\1"),
    )
]
_SUPERSCRIPT = re.compile(r"(?<=\d)⁻?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_PRONOUN = re.compile(
    r"(?i)\b(?:no|the|this|that|which|any|each|every) one\b|\bone (?:of|can|could|would|might)\b"
)
_WORD_FRACTION = re.compile(r"\b(\d+|a)[ -](?:(half|halves)|(quarters?)|(\d+)(?:rd|th)s?)\b")
_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_MARKER = re.compile(
    r"(?im)(?:\banswer\b[*_ ]*(?:is\b|would be\b|:|=)|^####(?=[ \t]*[-$\d][^A-Za-z\n]*$)"
    r"|^[#*_ ]*(?:final )?answer[*_ ]*$|<answer>|\"answer\":)[\s:*_$]*?(?=[^\s:*_])"
)
_CORRECTION = re.compile(r"(?i)\b(?:final|wait|actually|correct\w*|mistake|instead|so|therefore)\b")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|\n")
_REFERENCE = re.compile(
    r"(?i)\b(?:step|page|section|equation|eq\.|figure|table|line|rule|note|confidence[\"*:]*"
    r"|not|out of)\s*#?$"
)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_OR = re.compile(
    r"(?i)\b(?:or|maybe|perhaps|possibly|alternatively|if not"
    r"|(?:could|might|may) (?:also )?be)\b"
)
_RANGE = re.compile(r"(?i)\s*(?:-|to)\s*")
_LIST = re.compile(r"(?i)[\s,;|*-]*(?:and)?\s*")
_UNIT = re.compile(r"(?i)\s*(?!(?:or|maybe|perhaps|possibly|but|and)\b)([a-z°]+)")
_LONGEST_GAP = 40


@dataclass(frozen=True)
class StatedNumber:
    """A number as it stands in a text."""

    text: str
    # None for a time, a ratio, a date, a power or a root.
    value: Fraction | None
    is_percentage: bool
    start: int
    end: int

    def differs_by(self, other: "StatedNumber") -> Fraction | None:
        """Return the distance in the other's unit. Against 25%, both 25 and 0.25 are right."""
        if self.value is None or other.value is None:
            is_same = re.sub(r"[\s(){}]", "", self.text) == re.sub(r"[\s(){}]", "", other.text)
            return Fraction(0) if is_same else None
        readings = [self.value]
        if self.is_percentage != other.is_percentage:
            readings.append(self.value / 100 if self.is_percentage else self.value * 100)
        return min(abs(each - other.value) for each in readings)


def answers_in(text: str) -> list[StatedNumber]:
    """Return the number that the text settles on, or several where it hedges, or none.

    A box counts first, then what follows "the answer is", and else the last number.
    """
    text = _plain(after_reasoning(text)[-_LONGEST:])
    if boxed := [it for box in _BOXED.findall(text) for it in _last(box, _numbers(box))]:
        return _distinct(boxed)
    numbers = _numbers(text)
    if not numbers:
        text = _with_digits(text)
        numbers = _numbers(text)
    marked: list[StatedNumber] = []
    previous_end = 0
    for marker in _MARKER.finditer(text):
        if found := _after_marker(text, marker.end(), numbers):
            is_revised = _CORRECTION.search(text, previous_end, marker.end())
            marked, previous_end = found if is_revised else marked + found, marker.end()
    return _distinct(marked or _last(text, numbers))


def is_one_number(text: str) -> bool:
    """Return whether the text is a number and nothing else, such as 3/4, 25% or $1,200."""
    found = _NUMBER.fullmatch(_plain(text.strip()[:100]))
    return bool(found and not found["written"])


def _plain(text: str) -> str:
    text = _SUPERSCRIPT.sub(lambda it: "^" + unicodedata.normalize("NFKC", it[0]), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _VULGAR_FRACTION.sub(lambda it: " " + unicodedata.normalize("NFKC", it[0]), text)
    return text.replace("\N{FRACTION SLASH}", "/").replace("  ", " ")


def _with_digits(text: str) -> str:
    """Return the text with its English number words as digits."""

    def fraction(found: re.Match[str]) -> str:
        return f"{found[1].replace('a', '1')}/{found[4] or (2 if found[2] else 4)}"

    text = re.sub(r"\b(one)-(?=half)|\b(\w+)-(?=(?:third|quarter|\w+th)s\b)", r"\1\2 ", text)
    text = alpha2digit(_PRONOUN.sub("", text).encode(errors="replace").decode(), "en", threshold=0)
    return re.sub(r"\b\d+(?:st|nd|rd|th)\b", "", _WORD_FRACTION.sub(fraction, text))


def _numbers(text: str) -> list[StatedNumber]:
    return [
        StatedNumber(found[0].strip(), _value(found), bool(found["percent"]), *found.span())
        for found in _NUMBER.finditer(text)
    ]


def _value(found: re.Match[str]) -> Fraction | None:
    if found["written"] or len(found[0]) > 1000:
        return None
    value: Fraction
    if found["top"]:
        value = int(found["whole"] or 0) + Fraction(found["top"]) / int(found["bottom"])
    else:
        digits = re.sub(r"[^\d.,]", "", found["digits"])
        if re.search(r"\..*,|^0,\d+$|,(?:\d{1,2}|\d{4,})$", digits) or digits.count(".") > 1:
            digits = digits.replace(".", "").replace(",", ".")
        value = Fraction(digits.replace(",", "")) * Fraction(10) ** int(found["exponent"] or 0)
    value *= Fraction(10) ** _SCALES.get((found["scale"] or "").lower(), 0)
    return -value if found["sign"] or found["sign2"] else value


def _after_marker(text: str, start: int, numbers: list[StatedNumber]) -> list[StatedNumber]:
    """Return the first number of the sentence, or the result of the calculation that it starts."""
    end = stop.start() if (stop := _SENTENCE_END.search(text, start)) else len(text)
    within = _main(text, [each for each in numbers if start <= each.start < end])
    if not within:
        words = _with_digits(text[start:end])
        return _last(words, _numbers(words))
    chosen = within[0]
    for number, following in pairwise(within):
        if not re.fullmatch(
            r"(?:[\s$()=≈+*/x\u00d7÷-]|\\\w+)+", text[number.end : following.start]
        ):
            break
        chosen = following if re.search("[=≈]", text[number.end : following.start]) else chosen
    return _with_alternatives(text, chosen, numbers)


def _last(text: str, numbers: list[StatedNumber]) -> list[StatedNumber]:
    if not (main := _main(text, numbers)):
        return []
    # A closing sentence often sets its result in bold.
    closing = [it for it in main[-8:] if not _SENTENCE_END.search(text, it.end, main[-1].start)]
    bold = [
        each
        for each in closing
        if re.search(r"(?<!\S)\*\*\$?$", text[max(each.start - 4, 0) : each.start])
    ]
    return _with_alternatives(text, bold[0] if len(bold) == 1 else main[-1], numbers)


def _main(text: str, numbers: list[StatedNumber]) -> list[StatedNumber]:
    """Return the numbers outside brackets and references, or all where there are no others."""
    asides = {place for found in _ASIDE.finditer(text) for place in range(*found.span())}
    main = [
        each
        for each in numbers
        if each.start not in asides
        and not _REFERENCE.search(text[max(each.start - 20, 0) : each.start])
    ]
    return main or numbers


def _with_alternatives(
    text: str, chosen: StatedNumber, numbers: list[StatedNumber]
) -> list[StatedNumber]:
    """Return the number, and any that the text offers beside it."""
    if not re.search(r"[^\W\d_]|[=≈(]", text):
        return [chosen, *numbers]
    place = numbers.index(chosen)
    near = numbers[max(place - 2, 0) : place + 3]
    pairs = list(pairwise(near))
    listed = [pair for pair in pairs if _LIST.fullmatch(text, pair[0].end, pair[1].start)]
    offered = [pair for pair in pairs if _are_alternatives(text, *pair)]
    offered += listed if len(listed) > 1 else []
    return [chosen, *(each for pair in offered if chosen in pair for each in pair)]


def _are_alternatives(text: str, first: StatedNumber, second: StatedNumber) -> bool:
    gap, before = text[first.end : second.start], text[max(first.start - 10, 0) : first.start]
    if len(gap) > _LONGEST_GAP or "=" in gap:
        return False
    if _RANGE.fullmatch(gap):
        return not before.lower().endswith("from ")
    if gap.strip() == "and":
        return before.lower().endswith("between ")
    if not _OR.search(gap):
        return False
    # "90 minutes, or 1.5 hours" and "1/3, or about 0.33" each say one thing twice.
    units = [found[1].lower() for it in (first, second) if (found := _UNIT.match(text, it.end))]
    is_rounded = (
        (first.is_percentage, "/" in first.text) != (second.is_percentage, "/" in second.text)
        and (distance := first.differs_by(second)) is not None
        and distance <= abs(second.value or Fraction(0)) / 50
    )
    return not is_rounded and len({unit.removesuffix("s") for unit in units}) < 2


def _distinct(numbers: list[StatedNumber]) -> list[StatedNumber]:
    return numbers[:1] + [each for each in numbers[1:] if each.differs_by(numbers[0]) != 0]
