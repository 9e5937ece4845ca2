"""Proposes prompts that show training cases as worked examples. It needs no brain."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

from app.core.text import as_text
from app.domain.datasets import Case, CaseSource
from app.domain.execution import split_attachments
from app.domain.search.examples import labelled_example
from app.domain.search.state import ProposerContext, SearchState
from app.slots import Template

NAME = "demonstrations"
_SET_SIZES = (12, 24, 12, 24, 6)
# Examples are paid for in every production call, so a set stays within this.
_MOST_CHARACTERS = 8000


def propose(state: SearchState, context: ProposerContext) -> None:
    """Propose sets of examples. A set that an earlier search tried costs no runs."""
    start, fresh = state.leader, 0
    paths = [address for address, slot in state.slots.items() if not slot.role.is_description]
    for seed in range(len(_SET_SIZES) * (1 + state.earlier.searches) if paths else 0):
        if state.is_solved or fresh == len(_SET_SIZES) or state.calls >= context.until_calls:
            return
        path = paths[seed % len(paths)]
        slot = state.slots[path]
        train = showable(state.cases.train, slot.template, not state.gates.customer_words)
        if not (examples := pick(train, _SET_SIZES[seed % len(_SET_SIZES)], seed)):
            continue
        prompt = slot.examples.add(start.prompts[path], list(map(labelled_example, examples)))
        if candidate := state.admit(NAME, {path: prompt}, start):
            fresh += not candidate.validation
            state.race(candidate)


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
