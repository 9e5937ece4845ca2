"""How a small model improves a prompt: it writes one rule, which is put before the old text.

Asked for a whole prompt, SmolLM2 (135M and 360M) copied the request or rambled. It can follow a
few worked examples, and the old text keeps its variables.
"""

import re

from app.core.database import Json
from app.core.text import as_data, normalise, one_line, shorten
from app.domain.approvals.briefs import Brief
from app.domain.approvals.drafts import DATA_NOTICE, Unusable, checked
from app.integrations.brains import BrainReply, Message
from app.slots import Template

_RUNS, _LONGEST_TEXT, _LONGEST_PROMPT = 3, 160, 1200
_SHORTEST_RULE_WORDS = 3
_LESSON_LEAD = re.compile(r"\[L\d+\]|Lessons from")
_EXAMPLES: tuple[tuple[str, list[Json], str], ...] = (
    (
        "Translate into French: {text}",
        [{"input": "Good morning", "output": "Sure! In French this is Bonjour. Anything else?"}],
        "Reply with the translation only, and add no comments.",
    ),
    (
        "How is this review meant? {review}",
        [
            {"input": "Loved it", "output": "The writer seems happy, right one: positive"},
            {"input": "Awful", "output": "Hard to say, right one: negative"},
        ],
        "Answer with exactly one word: positive or negative.",
    ),
    (
        "You are a travel guide.",
        [{"input": "What can I see in Rome?", "output": "Sorry, no idea."}],
        "Name specific places, and say why each is worth a visit.",
    ),
)


def messages_for(brief: Brief, lessons: str) -> list[Message]:
    system = f"You improve prompts. {DATA_NOTICE}\n{lessons}".strip()
    messages = [{"role": "system", "content": system}]
    for prompt, runs, rule in _EXAMPLES:
        messages += [_request(prompt, runs), {"role": "assistant", "content": rule}]
    return [*messages, _request(brief.text, brief.failures)]


def with_rule(reply: BrainReply, brief: Brief) -> str:
    """Raises Unusable."""
    line, ended, _ = reply.answer.partition("\n")
    rule = re.sub(r"(?i)\A(?:[-*]|\d\.|(?:new )?rule:)\s*", "", line.strip())
    if reply.cut_off and not ended:
        raise Unusable("It was cut off before its end.")
    if len(rule.split()) < _SHORTEST_RULE_WORDS or rule.endswith(":") or rule.startswith("{"):
        raise Unusable("It is no rule.")
    is_copied = rule in [example[2] for example in _EXAMPLES] or _LESSON_LEAD.search(rule)
    if is_copied or normalise(rule) in normalise(brief.text):
        raise Unusable("It copies what the model was shown.")
    template = Template(brief.text)
    if not template.can_show(rule) or template.variables(rule):
        raise Unusable("Its rule holds a template variable.")
    return checked(f"{template.escape(rule)}\n\n{brief.text.lstrip()}", brief)


def _request(prompt: str, runs: list[Json]) -> Message:
    shown = [
        {name: shorten(text, _LONGEST_TEXT) for name, text in run.items() if isinstance(text, str)}
        for run in runs[:_RUNS]
    ]
    lines = [
        f"Prompt: {shorten(one_line(prompt), _LONGEST_PROMPT)}",
        *(f"Bad run: {as_data(run)}" for run in shown),
        "Write one rule to add to the prompt.",
    ]
    return {"role": "user", "content": "\n".join(lines)}
