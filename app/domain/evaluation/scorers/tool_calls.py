"""Checks a rollout's tool calls against those that its case expects."""

import math
import unicodedata
from collections.abc import Iterator
from typing import Any

from app.config import AgentConfig
from app.conversations import is_same_tool
from app.core.text import as_data, first_of, shorten
from app.domain.datasets import Case
from app.domain.evaluation.scorers.grade import Grade
from app.domain.execution import ResultSource, Rollout, ToolUse
from app.integrations.case_files import ExpectedCall

_MOST_FAULTS = 3
_SHOWN_CHARACTERS = 300


def tool_calls(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """Return 1 if each expected call was made, in order where asked, and no other write succeeded.

    The feedback starts with the earliest fault, whose step and tool the grade names.
    """
    review = _Review(case, rollout, {*config.write_tools, *config.live_tools})
    faults = sorted(
        review.faults(), key=lambda fault: math.inf if fault.step is None else fault.step
    )
    if not faults:
        return Grade(1.0, "The tool calls are right.")
    feedback = " ".join(fault.feedback for fault in faults[:_MOST_FAULTS])
    more = f" And {len(faults) - _MOST_FAULTS} more." if faults[_MOST_FAULTS:] else ""
    return Grade(0.0, feedback + more, step=faults[0].step, tool=faults[0].tool)


def ideal_calls(case: Case) -> tuple[ToolUse, ...]:
    """Return exactly the calls that a case expects, as if an agent had reported them."""
    return tuple(
        ToolUse(each["name"], each.get("arguments", {}), None, False, None)
        for each in case.expected_tools or ()
    )


class _Review:
    """One rollout's calls, matched one to one with the expected ones."""

    def __init__(self, case: Case, rollout: Rollout, write_tools: set[str]) -> None:
        self._expected, self._is_ordered = case.expected_tools or [], case.tools_in_order
        self._rollout, self._calls = rollout, rollout.tool_calls
        self._write_tools = write_tools
        # For each call, the expected calls that it could stand for.
        self._fits = [
            [at for at, wanted in enumerate(self._expected) if _satisfies(call, wanted)]
            for call in self._calls
        ]

    def faults(self) -> Iterator[Grade]:
        matched = self._matching()
        spare = [at for at in range(len(self._calls)) if at not in matched.values()]
        missing = [wanted for at, wanted in enumerate(self._expected) if at not in matched]
        for wanted in missing:
            attempts = [at for at in spare if _is_named(self._calls[at].name, wanted)]
            if not attempts:
                yield self._never_called(wanted)
                continue
            nearest = min(attempts, key=lambda at: self._distance(at, wanted))
            spare.remove(nearest)
            yield self._miscalled(nearest, wanted)
        for at in spare:
            call = self._calls[at]
            is_write = call.held or any(is_same_tool(call.name, it) for it in self._write_tools)
            if is_write and not call.is_error:
                is_repeat = bool(self._fits[at])
                why = "more often than" if is_repeat else "which is not what"
                shown = _shown(call.name, call.arguments)
                yield self._fault(at, f"called the write tool {shown}, {why} the case expects.")
        if self._is_ordered and not missing:
            yield from self._out_of_order()

    def _matching(self) -> dict[int, int]:
        """Return the call for each expected call, in a largest matching by augmenting paths.

        Taking the first call that fits would spend it on a loose expectation that a stricter one
        needs. A matched call stays matched, so successful calls go first.
        """
        matched: dict[int, int] = {}

        def assign(call: int, tried: set[int]) -> bool:
            for wanted in sorted(self._fits[call], key=matched.__contains__):
                if wanted not in tried:
                    tried.add(wanted)
                    if wanted not in matched or assign(matched[wanted], tried):
                        matched[wanted] = call
                        return True
            return False

        for call in sorted(range(len(self._calls)), key=lambda at: self._calls[at].is_error):
            assign(call, set())
        return matched

    def _out_of_order(self) -> Iterator[Grade]:
        """Each expected call takes the earliest one after the last, which leaves the most."""
        last = -1
        for index, wanted in enumerate(self._expected):
            fitting = [at for at, fits in enumerate(self._fits) if index in fits]
            if fitting[-1] <= last:
                earlier = self._expected[index - 1]["name"]
                order = first_of([each["name"] for each in self._expected], 20)
                problem = f"called {wanted['name']} before {earlier}. The order must be: {order}."
                yield self._fault(fitting[-1], problem)
                return
            last = next(at for at in fitting if at > last)

    def _never_called(self, wanted: ExpectedCall) -> Grade:
        """The step at fault is the last that had the tool on offer, or else the last of all."""
        name, steps = wanted["name"], self._rollout.steps
        shown = _shown(name, wanted.get("arguments", {}))
        made = first_of(list(dict.fromkeys(call.name for call in self._calls)), 10)
        feedback = f"The expected call {shown} is missing. It called {made or 'no tool'}."
        with_tools = [at for at, step in enumerate(steps) if step.request.tools]
        offering = [
            at
            for at in with_tools
            if any(_is_named(it.name, wanted) for it in steps[at].request.tools)
        ]
        if offering:
            feedback += f" The tool was last on offer in step {offering[-1] + 1}."
        elif with_tools:
            feedback += " No step had that tool on offer, so the right agent was never reached."
        at_fault = offering or with_tools or range(len(steps))
        return Grade(0.0, feedback, step=max(at_fault, default=None), tool=name)

    def _miscalled(self, at: int, wanted: ExpectedCall) -> Grade:
        call = self._calls[at]
        if isinstance(call.arguments, str) and call.is_error:
            return self._fault(at, f"called {call.name} with arguments that are not JSON.")
        if differences := list(_differences(wanted.get("arguments", {}), call.arguments)):
            return self._fault(at, f"called {call.name}, but {first_of(differences, 3)}.")
        result = f": {shorten(as_data(call.result), _SHOWN_CHARACTERS)}" if call.result else ""
        return self._fault(at, f"called {call.name}, and the call failed{result}.")

    def _distance(self, at: int, wanted: ExpectedCall) -> tuple[bool, int]:
        call = self._calls[at]
        return call.is_error, len(list(_differences(wanted.get("arguments", {}), call.arguments)))

    def _fault(self, at: int, problem: str) -> Grade:
        call = self._calls[at]
        turn = sum(each.first_call <= at for each in self._rollout.turns)
        places = [f"turn {turn}"] if turn else []
        places += [] if call.step is None else [f"step {call.step + 1}"]
        start = f"In {', '.join(places)} it" if places else "It"
        return Grade(0.0, f"{start} {problem}", step=call.step, tool=call.name)


def _is_named(name: str, wanted: ExpectedCall) -> bool:
    return is_same_tool(name, wanted["name"])


def _satisfies(call: ToolUse, wanted: ExpectedCall) -> bool:
    """A failed call counts only where the case itself supplied that failure."""
    is_scripted = call.held in (ResultSource.CASE, ResultSource.RECORDING)
    if call.is_error and (not is_scripted or isinstance(call.arguments, str)):
        return False
    return _is_named(call.name, wanted) and not (
        "arguments" in wanted and any(_differences(wanted["arguments"], call.arguments))
    )


def _differences(wanted: Any, given: Any, path: str = "") -> Iterator[str]:
    """Yield where a value departs from the expected one. At any depth, an object may have more."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        for key, value in wanted.items():
            inner = f"{path}.{key}" if path else key
            if key in given:
                yield from _differences(value, given[key], inner)
            elif value is not None:
                yield f"`{inner}` is missing and should be {_value(value)}"
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for index, pair in enumerate(zip(wanted, given, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif not _is_equal(wanted, given):
        name = f"`{path}`" if path else "its input"
        yield f"{name} is {_value(given)} and should be {_value(wanted)}"


def _is_equal(wanted: Any, given: Any) -> bool:
    kinds = {type(wanted), type(given)}
    if kinds == {str}:
        return unicodedata.normalize("NFC", wanted) == unicodedata.normalize("NFC", given)
    if kinds == {float}:
        return math.isclose(wanted, given, rel_tol=1e-14)
    # 2 is 2.0, but true is not 1.
    return (len(kinds) == 1 or kinds == {int, float}) and bool(wanted == given)


def _shown(name: str, arguments: Any) -> str:
    return f"{name}({_value(arguments) if arguments else ''})"


def _value(value: Any) -> str:
    return shorten(as_data(value), _SHOWN_CHARACTERS)
