"""Proposes prompts that show training cases as worked examples. It needs no brain."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain, zip_longest

from app.core.text import as_text, counted
from app.domain.changes import Prompts
from app.domain.datasets import Case, CaseSource
from app.domain.execution import split_attachments
from app.domain.search.state import ProposerContext, SearchState
from app.slots import BLANK, Chat, Prompt, PromptMessage, Template

NAME = "demonstrations"
_SET_SIZES = (12, 24, 12, 24, 6)
# Examples are paid for in every production call, so a set stays within this.
_MOST_CHARACTERS = 8000
_HEADING = "Examples:"


def propose(state: SearchState, context: ProposerContext) -> None:
    """Propose sets of examples. A set that an earlier search tried costs no runs."""
    start, fresh = state.leader, 0
    paths = list(start.prompts)
    for seed in range(len(_SET_SIZES) * (1 + state.earlier.searches)):
        if state.is_solved or fresh == len(_SET_SIZES) or state.calls >= context.until_calls:
            return
        path = paths[seed % len(paths)]
        template = state.templates[path]
        train = showable(state.cases.train, template, not state.gates.customer_words)
        if not (examples := pick(train, _SET_SIZES[seed % len(_SET_SIZES)], seed)):
            continue
        show = partial(_show, path, template, examples, train)
        summary = start.followed_by(counted(len(examples), "example"))
        if candidate := state.admit(NAME, summary, show(start.prompts), start):
            candidate.prompts, candidate.add_examples = start.prompts, show
            fresh += not candidate.validation
            state.race(candidate)


def _show(
    path: str, template: Template, examples: Sequence[Case], train: Sequence[Case], prompts: Prompts
) -> Prompts:
    return {**prompts, path: with_examples(prompts[path], examples, train, template)}


def showable(train: Sequence[Case], template: Template, may_quote: bool = False) -> list[Case]:
    """Return the cases that have an answer, no image, and no text that looks like a variable.

    Cases from production are among them only with `may_quote`.
    """
    return [
        case
        for case in train
        if case.expected is not None
        and (may_quote or case.source is not CaseSource.TRACE)
        and not split_attachments(case.input)[1]
        and template.can_show(f"{as_text(case.input)}\n{as_text(case.expected)}")
    ]


def pick(train: Sequence[Case], size: int, seed: int) -> list[Case]:
    """Return a sample of cases that covers the expected answers, including the rare ones."""
    generator = random.Random(seed)
    distinct = list({case.fingerprint: case for case in train}.values())
    by_answer = defaultdict(list)
    for case in generator.sample(distinct, len(distinct)):
        by_answer[as_text(case.expected)].append(case)
    picked: list[Case] = []
    room = _MOST_CHARACTERS
    for case in filter(None, chain.from_iterable(zip_longest(*by_answer.values()))):
        length = len(as_text(case.input)) + len(as_text(case.expected))
        if length <= room and len(picked) < size:
            picked.append(case)
            room -= length
    generator.shuffle(picked)
    return picked


def with_examples(
    prompt: Prompt, examples: Sequence[Case], train: Sequence[Case], template: Template
) -> Prompt:
    """Add examples to a prompt. They replace an earlier search's, but not a person's."""
    if isinstance(prompt, str):
        return _in_text(prompt, examples, train, template)
    return _in_chat(prompt, examples, train, template)


def _in_chat(
    chat: Chat, examples: Sequence[Case], train: Sequence[Case], template: Template
) -> Chat:
    # What follows the last example, such as the template for the user's input, stays last.
    end = len(chat)
    if any(message.role == "user" and template.variables(message.content) for message in chat[-2:]):
        end = max(index for index, message in enumerate(chat) if message.role == "user")
    form = chat[end].content if end < len(chat) else ""
    variables = template.variables(form)

    def turns(case: Case) -> Chat:
        question, answer = (template.escape(as_text(each)) for each in (case.input, case.expected))
        if len(variables) == 1:
            question = form.replace(variables[0], question)
        return PromptMessage("user", question), PromptMessage("assistant", answer)

    earlier, kept = set(map(turns, train)), list[PromptMessage]()
    for message in chat[:end]:
        if kept and (kept[-1], message) in earlier:
            kept.pop()
        else:
            kept.append(message)
    return (*kept, *chain.from_iterable(map(turns, examples)), *chat[end:])


def _in_text(text: str, examples: Sequence[Case], train: Sequence[Case], template: Template) -> str:
    def block(case: Case) -> str:
        shown = f"\n\nInput: {as_text(case.input)}\nOutput: {as_text(case.expected)}"
        return template.escape(shown.replace("\r\n", "\n").rstrip())

    if _HEADING in text:
        for case in train:
            text = re.sub(re.escape(block(case)) + r"(?=\n\n|\Z)", "", text)
        text = re.sub(rf"(\A|\n\n){_HEADING}(?=\n\n(?!Input: )|\Z)", "", text)
    shown = _HEADING + "".join(map(block, examples))
    # A prompt that ends by showing the input must still end that way.
    outline = template.outline(text)
    first = outline.find(BLANK, outline.rfind("\n\n") + 1)
    if first < 0:
        return f"{text}\n\n{shown}"
    line = outline.rfind("\n", 0, first) + 1
    return "\n\n".join(filter(None, [text[:line].rstrip("\n"), shown, text[line:]]))
