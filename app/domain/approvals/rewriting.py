"""Asks the brain for a better prompt: a whole new one, or from a small model one more rule."""

import re

from app.core.text import as_data
from app.domain.approvals.added_rules import messages_for, with_rule
from app.domain.approvals.briefs import Brief
from app.domain.approvals.drafts import DATA_NOTICE, Unusable, checked
from app.domain.memory import Recalled, lesson_briefing
from app.domain.tasks import MeteredBrain
from app.integrations.brains import BrainReply, rewrite_among_fences
from app.slots import Template

_TRIES = 3
_RULE_TOKENS = 60
_REQUEST = """\
An assistant's answers are rated poorly.

{evidence}The assistant's prompt is:
<prompt>
{prompt}
</prompt>

Work out why it goes wrong, and write a better prompt. Keep its purpose and its language. State \
general rules that will hold for other inputs too, and quote nobody's personal details. \
{keep}{advice}Reply with the whole new prompt, between <prompt> and </prompt>."""

_TAGGED = re.compile(r"(?is)<prompt>(.*)</prompt>")
_FENCED = re.compile(r"(?s)([^`]*:\s*\n)?```[\w-]*\n(.*)\n```(?:\n[^`]*)?")
_PREAMBLE = re.compile(
    r"(?i)\A(?:(?:sure|certainly|okay)\W+)?(?:here(?: is|'s)[^\n:]* prompt[^\n:]*"
    r"|(?:the )?(?:new|improved|revised) prompt(?: is)?):\s*"
)


def rewrite(brain: MeteredBrain, lessons: Recalled, brief: Brief) -> str:
    """A refused answer is asked for again. Raises Unusable."""
    refusal = ""
    for _ in range(_TRIES):
        try:
            if not brain.profile.is_tiny:
                return prompt_in(lessons.ask(brain, request_for(brief, refusal)), brief)
            messages = messages_for(brief, lesson_briefing(lessons.lessons, for_small_model=True))
            return with_rule(brain.ask(messages, max_tokens=_RULE_TOKENS), brief)
        except Unusable as error:
            refusal = str(error)
    raise Unusable(f"None of the model's {_TRIES} answers became a draft. The last: {refusal}")


def request_for(brief: Brief, refusal: str = "") -> str:
    sections = {"Runs that went badly": brief.failures, "Runs that went well": brief.successes}
    evidence = "".join(
        "\n".join([f"{title}:", *map(as_data, runs), "\n"])
        for title, runs in sections.items()
        if runs
    )
    variables = ", ".join(Template(brief.text).variables(brief.text))
    return _REQUEST.format(
        evidence=evidence and f"{DATA_NOTICE}\n{evidence}",
        prompt=brief.text.rstrip(),
        keep=variables and f"The new prompt must contain {variables}, written exactly so. ",
        advice=refusal and f"Your last answer was refused. {refusal} ",
    )


def prompt_in(reply: BrainReply, brief: Brief) -> str:
    """Raises Unusable."""
    if reply.cut_off:
        raise Unusable("It was cut off before its end, so write a shorter prompt.")
    tagged = _TAGGED.search(reply.answer)
    return checked(
        _innermost(tagged[1], brief.text) if tagged else _bare(reply.answer, brief.text), brief
    )


def _innermost(tagged: str, old: str) -> str:
    """A brain may name the tags, or quote the old prompt, before it writes the new one."""
    return tagged if "<prompt>" in old.lower() else re.split("(?i)<prompt>", tagged)[-1]


def _bare(answer: str, old: str) -> str:
    """Weaker models leave out one tag or both, and add a line of their own."""
    if answer.count("```") > 2 and "```" not in old:
        if (among := rewrite_among_fences(answer, old)) is None:
            raise Unusable("It had several code fences. Put the prompt between the two tags.")
        return among
    fenced = _FENCED.fullmatch(answer)
    # A prompt may hold a fence of its own, and then starts before it.
    if fenced and not (fenced[1] and ("```" in old or Template(old).variables(fenced[1]))):
        return fenced[2]
    text = re.split("(?i)<prompt>", answer)[-1]
    text = _PREAMBLE.sub("", re.split("(?i)</prompt>", text)[0].strip())
    is_quoted = text.startswith('"') and text.endswith('"') and text.count('"') == 2
    return text[1:-1] if is_quoted else text
