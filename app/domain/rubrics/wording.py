"""The text of a rubric, as its judge reads it."""

from collections.abc import Sequence

from app.core.text import one_line

_SCORING = (
    "The score is the share of these questions whose answer is yes. An output that does not "
    "answer this very input scores 0."
)
_BY_THE_PROMPT = """\
1. Does the output do what the instructions below ask, for this input?
2. Is it in the form that they demand?
3. Is all that it says true to the input?
The instructions:
{prompts}"""


def rubric_text(criteria: Sequence[str]) -> str:
    """Return the rubric with these yes-or-no questions."""
    lines = [f"{number}. {one_line(each)}" for number, each in enumerate(criteria, 1)]
    return "\n".join([_SCORING, *lines])


def rubric_by_prompts(prompts: str) -> str:
    """Return the rubric for when no criteria were drafted: today's prompts, frozen."""
    return f"{_SCORING}\n{_BY_THE_PROMPT.format(prompts=prompts)}"


def criteria_of(text: str) -> list[str]:
    """Return the questions of a rubric, or none if it is any other text."""
    criteria = [line.partition(". ")[2] for line in text.split("\n")[1:]]
    return criteria if rubric_text(criteria) == text else []
