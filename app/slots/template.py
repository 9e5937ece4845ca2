"""A prompt's variables, and how other text is kept from being taken for one."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

BLANK = "\0"
_FIELD = r"(?:[^\W\d][\w.\[\]]*|\d+)(?:![rsa])?(?::(?:[^\s{}\"']|\{\w+\})*)?"


@dataclass(frozen=True)
class _Syntax:
    variable: str
    # The characters that are written twice to stand for themselves.
    doubled: str = ""

    def find(self, text: str) -> list[str]:
        return list(filter(None, re.findall(self._tokens, text)))

    def remove(self, text: str) -> str:
        return re.sub(self._tokens, BLANK, text)

    def fits(self, text: str, has_named: bool) -> bool:
        """Whether it has a variable in the text, and would fill that without an error."""
        # Beside named variables, {} and %s are far more likely to be plain text.
        found = set(self.find(text)).difference(_POSITIONAL if has_named else ())
        return bool(found) and set(self.doubled).isdisjoint(self.remove(text))

    @property
    def _tokens(self) -> str:
        return "".join(f"{re.escape(each * 2)}|" for each in self.doubled) + f"({self.variable})"


# Those of str.format, string.Template and the % operator.
_FORMAT = _Syntax(rf"\{{(?:{_FIELD})?\}}", "{}")
_STRICT = (
    _FORMAT,
    _Syntax(r"\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})", "$"),
    _Syntax(r"%(?:\(\w+\)[sdrf]|[sd]\b)", "%"),
)
# Where nothing strict fits, as in `Answer {question} as {"a": 1}`, the program fills its own way.
_JINJA = _Syntax(r"\{\{-?\s*[#/]?[^\W\d][^{}\n:]*\}\}|\{%[^\n]*?%\}")
_LOOSE = (
    _JINJA,
    _Syntax(rf"\$?\{{{_FIELD}\}}"),
    _Syntax(r"\$[A-Za-z_]\w*"),
    _Syntax(r"%\(\w+\)[sdrf]"),
)
_POSITIONAL = ("{}", "%s", "%d")


class Template:
    """The way that one prompt is filled, as far as its text shows.

    `holes` are the variables of an f-string or a template literal, which may be any code.
    """

    def __init__(self, text: str, holes: Collection[str] = ()) -> None:
        self._holes = sorted(holes, key=len, reverse=True)
        rest = self._without_holes(text)
        has_named = bool(holes) or any(syntax.find(rest) for syntax in _LOOSE)
        fitting = [each for each in _STRICT if each.fits(rest, has_named)]
        # Two syntaxes fit "${name}". Only beside a "{field}" is its dollar sign plain text.
        if not re.search(r"(?<!\$)\{", rest):
            fitting = [each for each in fitting if each is not _FORMAT] or fitting
        strict = next(iter(fitting), None)
        self.doubled = strict.doubled if strict else ""
        self._syntaxes = []
        for syntax in [strict, *_LOOSE] if strict else _LOOSE:
            if syntax.find(rest):
                self._syntaxes.append(syntax)
                rest = syntax.remove(rest)

    def variables(self, text: str) -> list[str]:
        """Return the variables in a text, as written. Only positional ones repeat."""
        found, rest = [hole for hole in self._holes if hole in text], self._without_holes(text)
        for syntax in self._syntaxes:
            for variable in syntax.find(rest):
                if variable in _POSITIONAL or _bare(variable) not in map(_bare, found):
                    found.append(variable)
            rest = syntax.remove(rest)
        return found

    def outline(self, text: str) -> str:
        """Return the text with each variable blanked out, including its line breaks."""
        for variable in sorted(self.variables(text), key=len, reverse=True):
            text = text.replace(variable, BLANK * len(variable))
        return text

    def escape(self, text: str) -> str:
        """Return a text with the characters doubled that would start a variable."""
        return "".join(each * 2 if each in self.doubled else each for each in text)

    def can_show(self, text: str) -> bool:
        """Return whether this text, once escaped, stays plain text in the prompt."""
        opens_jinja = _JINJA in self._syntaxes and re.search(r"\{[{%#]", text)
        return not opens_jinja and not self.variables(self.escape(text))

    def differences(self, old: str, new: str) -> tuple[list[str], list[str]]:
        """Return the variables that the new text drops, and those that it adds."""
        had, has = (Counter(map(_bare, self.variables(text))) for text in (old, new))
        return sorted(had - has), sorted(has - had)

    def objection(self, old: str, new: str, may_add: bool = False) -> str | None:
        """Return why the agent could not fill the new text as it did the old, or None."""
        dropped, added = self.differences(old, new)
        if dropped:
            return f"It drops the template variable {', '.join(dropped)}."
        if added and not may_add:
            return f"It adds {', '.join(added)}, which the agent does not fill."
        return None

    def _without_holes(self, text: str) -> str:
        for hole in self._holes:
            text = text.replace(hole, BLANK)
        return text


def _bare(variable: str) -> str:
    return "".join(variable.split())
