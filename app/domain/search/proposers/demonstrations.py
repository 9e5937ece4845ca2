"""Proposes prompts that show training cases as worked examples. It needs no brain.

An example's answer is the case's label. Without one, and where the agent calls tools, it is what
the agent itself did in a run that scored well.
"""

import random
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from itertools import chain, zip_longest

from app.conversations import is_handoff
from app.core.text import as_text, one_line
from app.domain.changes import AttemptStatus, Prompts
from app.domain.datasets import Case, CaseSource
from app.domain.execution import Rollout, split_attachments
from app.domain.search.blame import blame
from app.domain.search.examples import Demonstration, labelled_example
from app.domain.search.problem import ProposerContext
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.slots import Template

NAME = "demonstrations"
_SET_SIZES = (24, 12, 24, 6, 12)
# The agent's own answers are mostly far longer than labels.
_OWN_SET_SIZES = (4, 8, 2)
_RUNS_AN_EXAMPLE = 3
_GOOD_SCORE = 0.8
# How many of the cases that it fails are added to a set that leads.
_FAILURES_ADDED = 8
_SETS_WITHOUT_GAIN = 2
_FEWEST_CASES = 24
# Examples are paid for in every production call, so a set stays within this.
_MOST_CHARACTERS = 8000


def propose(state: SearchState, context: ProposerContext) -> Generator[None]:
    """Propose one set of examples a turn. A set that an earlier search tried costs no runs."""
    addresses = [address for address, slot in state.slots.items() if not slot.role.is_description]
    is_labelled = context.has_examples and not any(it.expected_tools for it in state.cases.train)
    sizes = _SET_SIZES if is_labelled else _OWN_SET_SIZES
    start, tried, misses, may_extend = state.leader, 0, 0, False
    for seed in range(len(sizes) * (1 + state.earlier.searches) if addresses else 0):
        leader, size = state.leader, sizes[seed % len(sizes)]
        if not leader.attempt or leader.attempt.proposer != NAME:
            start = leader
        if not is_labelled:
            prompts = _from_good_runs(state, start, size, seed)
        elif may_extend:
            prompts = _with_failures(state)
        else:
            prompts = _from_labels(state, addresses[seed % len(addresses)], size, seed)
        is_new = any(prompt != leader.prompts[address] for address, prompt in prompts.items())
        may_extend = False
        if not is_new or not (candidate := state.admit(NAME, prompts, leader)):
            continue
        candidate.parent, is_fresh = start, not candidate.validation
        _race(state, candidate)
        tried += is_fresh
        misses = 0 if state.leader is candidate else misses + is_fresh
        may_extend = state.leader is candidate and leader is start
        if tried == len(sizes) or misses >= max(_SETS_WITHOUT_GAIN, len(addresses)):
            return
        yield


def _race(state: SearchState, candidate: Candidate) -> None:
    """Race a set. Another is free to make, so one that is not ahead halfway is given up."""
    leader, halfway = state.leader, max(len(state.cases.validation) // 2, _FEWEST_CASES)
    if not state.race_until([candidate], leader, halfway):
        return
    is_over = len(candidate.validation) == len(state.cases.validation)
    gains = state.objective.gains(leader.validation, candidate.validation)
    if not is_over and len(gains) > halfway / 2 and sum(gains) <= 0:
        state.settle(candidate, AttemptStatus.LOST, "It was not ahead halfway, and was stopped.")
    else:
        state.race(candidate)


def _from_labels(state: SearchState, address: str, size: int, seed: int) -> Prompts:
    examples = list(map(labelled_example, pick(_labelled(state, address), size, seed)))
    return _shown(state, address, examples)


def _with_failures(state: SearchState) -> Prompts:
    """Return the leader's examples with training cases that it fails in spite of them."""
    leader = state.leader
    for address, slot in state.slots.items():
        if shown := slot.examples.split(leader.prompts[address])[1]:
            allowed = {case.id for case in _labelled(state, address)}
            failures = state.training.failures(leader.revision, _FAILURES_ADDED, state.runs_left)
            added = [labelled_example(case) for case, _ in failures if case.id in allowed]
            examples = _fitting(dict.fromkeys([*shown, *added]))
            if len(examples) > len(shown):
                return _shown(state, address, random.Random(0).sample(examples, len(examples)))
    return {}


def _from_good_runs(state: SearchState, start: Candidate, size: int, seed: int) -> Prompts:
    """Return the prompts with good runs, each shown under the instruction of its last step."""
    may_quote = not state.gates.customer_words
    cases = [it for it in state.cases.train if _may_show(it, may_quote) and not it.is_conversation]
    count = min(_RUNS_AN_EXAMPLE * size, max(state.runs_left, size))
    trials = state.training.sample(start.revision, cases, count)
    good = [it for it in trials if it[1].text is not None and (it[1].score or 0) >= _GOOD_SCORE]
    random.Random(seed).shuffle(good)
    by_slot = defaultdict(list)
    for case, rollout in sorted(good, key=lambda trial: -(trial[1].score or 0))[:size]:
        weights = blame(state.slots, start.prompts, case, rollout).weights
        instructions = (at for at, slot in state.slots.items() if not slot.role.is_description)
        address, example = max(instructions, key=weights.__getitem__), _own(state, case, rollout)
        text = f"{example.input}\n{example.calls}\n{example.answer}"
        if (example.answer or example.calls) and state.slots[address].template.can_show(text):
            by_slot[address].append(example)
    return {
        address: prompt
        for at, examples in by_slot.items()
        for address, prompt in _shown(state, at, _fitting(examples)).items()
    }


def _own(state: SearchState, case: Case, rollout: Rollout) -> Demonstration:
    agents = {slot.role.agent for slot in state.slots.values() if slot.role.agent}
    calls = ", ".join(
        f"{use.name}({one_line(as_text(use.arguments))})"
        for use in rollout.tool_calls
        if not use.is_error and not is_handoff(use.name, agents)
    )
    # An empty line would end the example.
    answer = "\n".join(filter(str.strip, (rollout.text or "").splitlines()))
    # An answer that comes from tools' results would teach the model to answer without them.
    return Demonstration(as_text(case.input), "" if calls else answer, calls)


def _shown(state: SearchState, address: str, examples: Sequence[Demonstration]) -> Prompts:
    prompt = state.leader.prompts[address]
    return {address: state.slots[address].examples.add(prompt, examples)} if examples else {}


def _fitting(examples: Iterable[Demonstration]) -> list[Demonstration]:
    kept, room = [], _MOST_CHARACTERS
    for example in examples:
        if example.length <= room:
            kept.append(example)
            room -= example.length
    return kept


def _labelled(state: SearchState, address: str) -> list[Case]:
    template = state.slots[address].template
    return showable(state.cases.train, template, not state.gates.customer_words)


def showable(train: Sequence[Case], template: Template, may_quote: bool = False) -> list[Case]:
    """Return the cases that have an answer, no image, and no text that looks like a variable.

    Cases from production are among them only with `may_quote`.
    """
    return [
        case
        for case in train
        if case.expected is not None
        and _may_show(case, may_quote)
        and template.can_show(f"{as_text(case.input)}\n{as_text(case.expected)}")
    ]


def _may_show(case: Case, may_quote: bool) -> bool:
    is_private = case.source is CaseSource.TRACE and not may_quote
    return not is_private and not split_attachments(case.input)[1]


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
