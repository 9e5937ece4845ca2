"""Finds the step at which a rollout went wrong, and the slots that could have caused that.

Blame is a guess. It orders the slots for reflection, and rules out only a description that the
model was never sent.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from app.conversations import handoff_target, is_handoff
from app.core.text import as_text, normalise, one_line
from app.domain.changes import Prompts
from app.domain.datasets import Case
from app.domain.execution import ModelStep, Rollout, ToolUse
from app.domain.search.slots import SearchSlot
from app.slots import BLANK

# A slot's weight: the likeliest cause, the next, a possible one, one that was read, and any other.
_LIKELY, _NEXT, _POSSIBLE, _READ, _UNREAD = 1.0, 0.9, 0.5, 0.1, 0.02
# The share of an instruction's text that a request must hold, and by how much another may lead.
_LEAST_SHARE, _SHARE_MARGIN = 0.5, 0.05
_BREAKS = re.compile(rf"[\n{BLANK}{{}}$%]")

# Of descriptions, by tool and parameter.
_Weights = dict[tuple[str, str | None], float]


@dataclass(frozen=True)
class Blame:
    """Where one rollout went wrong."""

    # By address. Every slot has some weight.
    weights: Mapping[str, float]
    # The index of the step, and a sentence on what happened there, where the steps show that.
    step: int | None = None
    finding: str = ""
    # The descriptions that none of its requests held. Empty where no request was seen.
    unsent: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Fault:
    # None for the last one, where no step is known.
    step: int | None
    finding: str
    descriptions: _Weights = field(default_factory=dict)
    # The weight of the instructions in that step's request.
    instructions: float = _LIKELY


def blame(slots: Mapping[str, SearchSlot], prompts: Prompts, case: Case, rollout: Rollout) -> Blame:
    """Return which slots probably made the rollout fail. `prompts` are those that it ran with."""
    steps = rollout.steps
    fault = _Steps(slots, steps, rollout).fault(case)
    fragments = {
        address: _fragments(slot, slot.text_in(prompts[address]))
        for address, slot in slots.items()
        if not slot.role.is_description
    }
    read = [_instructions_in(step, fragments) for step in steps] or [[]]
    offered = {tool.name for step in steps for tool in step.request.tools}
    step = fault.step if fault else rollout.failed_step
    at = len(read) - 1 if step is None else min(step, len(read) - 1)

    def weight(address: str) -> float:
        role = slots[address].role
        if role.is_description:
            named = fault and fault.descriptions.get((role.tool or "", role.parameter))
            return named or (_READ if role.tool in offered or not steps else _UNREAD)
        if address in read[at]:
            return fault.instructions if fault else _LIKELY
        if any(address in each for each in read):
            # An earlier step may have passed on a wrong result.
            return _POSSIBLE / 2 if fault else _POSSIBLE
        # The program may build that step's instruction in a way that hides the slot's text.
        return _UNREAD if read[at] else _POSSIBLE

    weights = {address: weight(address) for address in slots}
    unsent = _unsent_descriptions(slots, prompts, steps)
    if not fault or not steps:
        return Blame(weights, step, fault.finding if fault else "", unsent)
    names = " and ".join(f"the {slots[it].label}" for it in read[at] if slots[it].name)
    where = f"Step {at + 1}, under {names}" if names else f"Step {at + 1}"
    return Blame(weights, at, f"{where}: {fault.finding}", unsent)


class _Steps:
    """A rollout's steps, read for the first thing that went wrong with a tool or a handoff."""

    def __init__(
        self, slots: Mapping[str, SearchSlot], steps: Sequence[ModelStep], rollout: Rollout
    ) -> None:
        self._steps, self._failed_tool = steps, rollout.failed_tool
        self._uses = rollout.tool_calls
        self._roles = [slot.role for slot in slots.values()]
        self._agents = {role.agent for role in self._roles if role.agent}

    def fault(self, case: Case) -> _Fault | None:
        spare, missing = list(self._uses), []
        for call in case.expected_tools or ():
            fits = (it for it in spare if it.name == call["name"] and not it.is_error)
            if made := next((it for it in fits if not _wrong(it, call.get("arguments"))), None):
                spare.remove(made)
            else:
                missing.append(call)
        others = [use for use in spare if not is_handoff(use.name, self._agents)]
        # The scorer knows which tools write, and compares arguments more closely.
        named = [use for use in others if use.name == self._failed_tool]
        missing.sort(key=lambda call: call["name"] != self._failed_tool)
        if missing:
            name = missing[0]["name"]
            if tried := next((use for use in spare if use.name == name), None):
                return _bad_call(tried, missing[0].get("arguments"))
            return self._not_called(name, named or others) or self._not_reached(name)
        if write := next((use for use in named if not use.is_error), None):
            finding = f"It called {write.name}, which was not expected."
            return _Fault(write.step, finding, {(write.name, None): _NEXT})
        if failed := next((use for use in others if use.is_error), None):
            return _bad_call(failed, None)
        return None

    def _not_called(self, name: str, others: Sequence[ToolUse]) -> _Fault | None:
        """Return the fault of a model that was offered the expected tool, and left it."""
        offered = [
            index
            for index, step in enumerate(self._steps)
            if any(tool.name == name for tool in step.request.tools)
        ]
        if not offered and any(step.request.tools for step in self._steps):
            return None
        instead = [use for use in others if use.step in offered]
        weights: _Weights = {(use.name, None): _POSSIBLE for use in instead}
        weights[name, None] = _LIKELY
        called = f", and called {instead[-1].name}" if instead else ""
        step = instead[-1].step if instead else max(offered, default=None)
        return _Fault(step, f"It did not call {name}{called}.", weights, _NEXT)

    def _not_reached(self, name: str) -> _Fault:
        """Return the fault of a run that never came to the agent that has the expected tool."""
        owners = {role.agent for role in self._roles if role.tool == name}
        weights: _Weights = {
            (role.tool, None): _POSSIBLE
            for role in self._roles
            if role.tool and (handoff_target(role.tool, self._agents) or "") in owners
        }
        handoffs = [use for use in self._uses if is_handoff(use.name, self._agents)]
        if not handoffs:
            finding = f"It did not hand off to an agent that has the tool {name}."
            return _Fault(None, finding, weights)
        last = handoffs[-1]
        target = handoff_target(last.name, self._agents, last.arguments) or "an agent"
        finding = f"It handed off to {target}, which does not have the tool {name}."
        return _Fault(last.step, finding, {(last.name, None): _POSSIBLE, **weights})


def _bad_call(use: ToolUse, expected: Any) -> _Fault:
    wrong = _wrong(use, expected)
    given = list(use.arguments) if isinstance(use.arguments, dict) else []
    weights: _Weights = {
        (use.name, None): _NEXT,
        **{(use.name, name): _LIKELY if wrong else _POSSIBLE for name in wrong or given},
    }
    if not wrong:
        return _Fault(use.step, f"Its call of {use.name} failed.", weights, _NEXT**2)
    wanted = as_text({name: expected[name] for name in wrong})
    finding = f"It called {use.name} with wrong arguments. Expected: {wanted}"
    return _Fault(use.step, finding, weights, _NEXT**2)


def _wrong(use: ToolUse, expected: Any) -> list[str]:
    """Return the expected parameters that the call lacks, or gives another value."""
    given = use.arguments if isinstance(use.arguments, dict) else {}
    return [
        name
        for name, value in (expected.items() if isinstance(expected, dict) else ())
        if given.get(name) != value
        and normalise(as_text(given.get(name))) != normalise(as_text(value))
    ]


def _fragments(slot: SearchSlot, text: str) -> list[str]:
    """Return the pieces of a text that reach the model as they are, however it is filled."""
    return list(filter(None, map(one_line, _BREAKS.split(slot.template.outline(text)))))


def _unsent_descriptions(
    slots: Mapping[str, SearchSlot], prompts: Prompts, steps: Sequence[ModelStep]
) -> frozenset[str]:
    """Some frameworks put a description into the instructions, and some leave it out."""
    texts = {message.text for step in steps for message in step.request.messages}
    for tool in (tool for step in steps for tool in step.request.tools):
        texts |= {tool.description, *_texts_in(tool.parameters)}
    sent = _letters(" ".join(texts))

    def is_sent(address: str) -> bool:
        pieces = [
            *map(_letters, _fragments(slots[address], slots[address].text_in(prompts[address])))
        ]
        return sum(len(each) for each in pieces if each in sent) >= _LEAST_SHARE * sum(
            map(len, pieces)
        )

    described = (address for address, slot in slots.items() if slot.role.is_description)
    return frozenset(address for address in described if sent and not is_sent(address))


def _texts_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, str):
        yield schema
    elif isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _texts_in(inner)


def _letters(text: str) -> str:
    """Return a text without the spacing, quoting and escapes that a framework may change."""
    return re.sub(r"\\[nt]|[\W_]", "", text)


def _instructions_in(step: ModelStep, fragments: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the instructions and tasks whose text is in a step's request."""
    sent = one_line(" ".join(message.text for message in step.request.messages))
    shares = {
        address: sum(len(piece) for piece in pieces if piece in sent) / sum(map(len, pieces))
        for address, pieces in fragments.items()
        if pieces
    }
    least = max(_LEAST_SHARE, max(shares.values(), default=0) - _SHARE_MARGIN)
    return [address for address, share in shares.items() if share >= least]
