"""A simulated system of three agents and five slots, some of them weak, with a scripted brain.

Triage hands off to billing or booking, which calls a tool. A weak instruction and a weak
description show the same symptoms, some of triage's look like a later agent's, and some failures
have no cause in any slot. The brain rewrites only the text that it is asked to.
"""

import random
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial

from app.conversations.messages import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    ToolDefinition,
)
from app.domain.execution.rollouts import Ending, ModelStep, Rollout
from app.integrations.case_files.rows import ExpectedCall
from app.slots.role import SlotKind, SlotRole
from benchmarks.simulation.project import SEPARATOR, Measurement, Project, Texts

TRAIN = VALIDATION = 40
CURE = "Be exact."
_TOOLS = {"billing": "refund", "booking": "change_seat"}
TEXTS = Texts(
    {
        "triage": "Pass the customer on to the right colleague.",
        "billing": "You settle questions of payment.",
        "booking": "You look after reservations.",
        "refund": "Pays money back.",
        "change_seat": "Moves a passenger.",
    },
    {
        **{name: SlotRole(name=name, agent=name) for name in ("triage", *_TOOLS)},
        **{
            tool: SlotRole(SlotKind.TOOL_DESCRIPTION, tool, agent, tool)
            for agent, tool in _TOOLS.items()
        },
    },
)
# The chances that a weak slot fails a case that it has a part in, that a run fails without a
# cause, and that the brain cures the weak slot when it is shown one of its failures.
_WEAKNESS, _NOISE, _INSIGHT = 0.6, 0.05, 0.6


class Symptom(Enum):
    """How a run goes wrong."""

    WRONG_HANDOFF = auto()
    NO_HANDOFF = auto()
    WRONG_ARGUMENTS = auto()
    WRONG_TOOL = auto()
    NO_CALL = auto()


_OF_TRIAGE, _OF_OTHERS = list(Symptom)[:3], list(Symptom)[2:]


def _agent_of(case: int) -> str:
    return list(_TOOLS)[case % 2]


def _expected_call(case: int) -> ExpectedCall:
    return {"name": _TOOLS[_agent_of(case)], "arguments": {"ticket": case}}


class System:
    """One such system. `cured_at` is the number of runs made before the first with every cure."""

    def __init__(self, weak: Sequence[str], seed: int) -> None:
        self._weak, self._random = weak, random.Random(seed)
        self._symptoms = {
            slot: self._random.choice(_OF_TRIAGE if slot == "triage" else _OF_OTHERS)
            for slot in weak
        }
        self._hit = {
            slot: {
                case
                for case in range(TRAIN + VALIDATION)
                if slot in ("triage", _agent_of(case), _TOOLS[_agent_of(case)])
                and self._random.random() < _WEAKNESS
            }
            for slot in weak
        }
        self.runs = 0
        self.cured_at: int | None = None

    def project(self) -> Project:
        """Return a project on which Go can be pressed."""
        measurement = Measurement(tool_of=_expected_call)
        return Project(self.agent, TRAIN, VALIDATION, measurement=measurement, texts=TEXTS)

    def uncured(self, prompt: str) -> list[str]:
        """Return the slots that are still weak."""
        texts = dict(zip(TEXTS.by_path, prompt.split(SEPARATOR), strict=True))
        return [slot for slot in self._weak if CURE not in texts[slot]]

    def agent(self, prompt: str, case: int) -> Rollout:
        """Run the system on a case."""
        if not (weak := self.uncured(prompt)) and self.cured_at is None:
            self.cured_at = self.runs
        self.runs += 1
        symptom = next((self._symptoms[slot] for slot in weak if case in self._hit[slot]), None)
        if not symptom and self._random.random() < _NOISE:
            symptom = self._random.choice(list(Symptom))
        return rollout_of(prompt, case, symptom)

    def brain(self, request: str) -> str:
        """Rewrite the text in the request's first fenced block."""
        text = request.split("```")[1].strip()
        shown = set(map(int, re.findall(r"## Input\nticket (\d+)", request)))
        kept = text.partition(" Wording")[0]
        for slot in self._weak:
            is_asked = text.startswith(TEXTS.by_path[slot]) and CURE not in text
            if is_asked and shown & self._hit[slot] and self._random.random() < _INSIGHT:
                kept += f" {CURE}"
        return f"```\n{kept} Wording {self._random.getrandbits(32)}.\n```"


def rollout_of(prompt: str, case: int, symptom: Symptom | None) -> Rollout:
    """Return a run that shows the symptom, or a good one."""
    steps = partial(_steps, prompt, case, symptom)
    return Rollout(Ending.ANSWERED, float(not symptom), "Done.", requests=2, load_steps=steps)


def _steps(prompt: str, case: int, symptom: Symptom | None) -> list[ModelStep]:
    texts = dict(zip(TEXTS.by_path, prompt.split(SEPARATOR), strict=True))

    def step(agent: str, tools: Sequence[str], call: ToolCall | None) -> ModelStep:
        messages = ChatMessage(Role.SYSTEM, texts[agent]), ChatMessage(Role.USER, f"ticket {case}")
        offered = tuple(ToolDefinition(tool, texts.get(tool, "")) for tool in tools)
        reply = ChatMessage(Role.ASSISTANT, "" if call else "Done.", (call,) if call else ())
        return ModelStep(ModelRequest("simulated", messages, offered), ModelReply(reply))

    handoffs = [f"transfer_to_{agent}" for agent in _TOOLS]
    if symptom is Symptom.NO_HANDOFF:
        return [step("triage", handoffs, None)]
    agent = _agent_of(case + (symptom is Symptom.WRONG_HANDOFF))
    calls = {
        None: ToolCall(_TOOLS[agent], {"ticket": case}),
        Symptom.WRONG_ARGUMENTS: ToolCall(_TOOLS[agent], {"ticket": -1}),
        Symptom.WRONG_TOOL: ToolCall("look_up", {}),
    }
    return [
        step("triage", handoffs, ToolCall(f"transfer_to_{agent}", {})),
        step(agent, [_TOOLS[agent], "look_up"], calls.get(symptom)),
    ]
