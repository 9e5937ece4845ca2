"""Has the brain write the draft of a proposal, and refuses one that a person should not see."""

import re

from app.core.text import as_data, normalise, storable
from app.domain.approvals.briefs import Brief
from app.domain.changes import (
    DATA_NOTICE,
    CandidateRefused,
    RewriteRequest,
    UnusableReply,
    require_no_customer_words,
    require_sound_prompt,
    rewrite_prompt,
)
from app.domain.memory import Recalled
from app.integrations.brains import Answerer
from app.slots import Template
from schemas.prompts import LONGEST_PROMPT

_TRIES = 3
_RUN_CHARACTERS, _LEAST_RUN_CHARACTERS = 30_000, 1500
_ADVICE = (
    "This assistant's answers are rated poorly. Keep the purpose and the language of its "
    "instruction, and quote nobody's personal details."
)


def rewrite(brain: Answerer, lessons: Recalled, brief: Brief) -> str:
    """Return a better prompt. A refused one is asked for again. Raises UnusableReply."""
    runs = _runs(brief, brain.profile.room(_RUN_CHARACTERS, _LEAST_RUN_CHARACTERS))
    refusal = ""
    for _ in range(_TRIES):
        again = refusal and f"Your last answer was refused. {refusal}"
        advice = "\n\n".join(filter(None, [lessons.briefing_for(brain.profile), _ADVICE, again]))
        request = RewriteRequest(
            brief.text.rstrip(), Template(brief.text), runs, advice, LONGEST_PROMPT
        )
        try:
            return as_draft(rewrite_prompt(brain, request, lessons.settle).text, brief)
        except UnusableReply as error:
            refusal = str(error)
    raise UnusableReply(f"None of the model's {_TRIES} answers became a draft. The last: {refusal}")


def as_draft(text: str, brief: Brief) -> str:
    """Return the text with the active prompt's last line break, if any. Raises UnusableReply."""
    text = str(storable(text)).strip()
    if not re.search(r"\w", text):
        raise UnusableReply("It is empty.")
    try:
        require_sound_prompt(Template(brief.text), brief.text, text)
        require_no_customer_words(brief.protected_words, brief.text, text)
    except CandidateRefused as refusal:
        raise UnusableReply(str(refusal)) from None
    if DATA_NOTICE in text and DATA_NOTICE not in brief.text:
        raise UnusableReply("It repeats the request.")
    if normalise(text) == normalise(brief.text):
        raise UnusableReply("It is the same as the current prompt.")
    if normalise(text) in map(normalise, brief.rejected_texts):
        raise UnusableReply("A person has already rejected this very prompt.")
    if normalise(text) in map(normalise, brief.rolled_back_texts):
        raise UnusableReply("This very prompt was active once, and was rolled back. Write another.")
    return text + brief.text[len(brief.text.rstrip()) :]


def _runs(brief: Brief, room: int) -> list[dict[str, str]]:
    """Return the runs that fit in so many characters, and at least one."""
    kinds = {"A run that went badly": brief.failures, "A run that went well": brief.successes}
    shown: list[dict[str, str]] = []
    for heading, runs in kinds.items():
        for each in runs:
            run = as_data({name: value for name, value in vars(each).items() if value is not None})
            if len(run) <= room or not shown:
                shown.append({heading: run})
                room -= len(run)
    return shown
