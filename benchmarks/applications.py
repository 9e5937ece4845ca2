"""Runs Go on public applications, against a scripted model on loopback. It says nothing of models.

    python -m benchmarks.applications CHECKOUTS [NAME ...] [--table FILE] [--home FOLDER]

CHECKOUTS holds each repository of the table in a folder of its name. This script fetches and
installs nothing. For a checkout without an environment Go installs in its home, which `--home`
keeps for the next run.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, product
from pathlib import Path
from typing import Any

from app.conversations.messages import ModelRequest, Role, ToolCall
from app.domain.drafting.runner_trials import TRIAL_CASES
from app.domain.execution.rollouts import BROKEN_MARK
from benchmarks.scratch import Scratch, scratch_home, without_channels
from tests.support.scripted_apis import ScriptedApis, text_of

_QUESTIONS = {
    "luggage": ("How heavy may my suitcase be", "What does an extra suitcase cost"),
    "timetable": ("When is the departure",),
    "seating": ("Can I have a window",),
}
_CUES = {"suitcase": "luggage", "departure": "timetable", "window": "seating"}
_CITIES = ("Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi", "Dakar", "Porto", "Seoul", "Tunis")
_DAYS = ("tomorrow morning", "on the first of May", "next Friday night")
# For each topic: the airline's handoff, and a tool of that agent with its arguments.
_DESKS = {
    "luggage": ("faq", ToolCall("faq_lookup_tool", {"question": "bag"})),
    "timetable": ("flight_information", ToolCall("flight_status_tool", {"flight_number": "F1"})),
    "seating": ("seat", ToolCall("display_seat_map", {})),
}


@dataclass(frozen=True)
class Application:
    """A row of applications.toml, which explains the keys."""

    name: str
    repository: str
    commit: str
    folder: str = "."
    agent: str | None = None
    answer_form: str = '"TOPIC"'
    has_weakness: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    brain_reply: str | None = None


def topic_of(request: ModelRequest) -> str | None:
    """The latest message with a cue decides, so that examples in a prompt do not."""
    texts = [each.text for each in reversed(request.messages) if each.role is not Role.TOOL]
    cued = (_CUES[cue] for text in texts for cue in _CUES if cue in text)
    # An agent that works in rounds may keep only the model's last answer.
    return next(cued, None) or next((text for text in texts if text in _QUESTIONS), None)


def plain_model(request: ModelRequest) -> str:
    is_broken = any(BROKEN_MARK in message.text for message in request.messages)
    return BROKEN_MARK if is_broken else topic_of(request) or "unknown"


def airline_model(request: ModelRequest) -> str | ToolCall:
    """Hands off, calls a tool, and names the desk that it reached.

    Its planted weakness: it sends luggage to the wrong desk unless its prompt mentions a suitcase.
    """
    topic, tools = plain_model(request), [tool.name for tool in request.tools]
    for desk, (_, call) in _DESKS.items():
        if call.name in tools:
            made = [each.name for message in request.messages for each in message.tool_calls]
            has_failed = "An error occurred" in text_of(request, Role.TOOL)
            return "error" if has_failed else desk if call.name in made else call
    if not tools or topic not in _DESKS:
        return topic
    is_misled = topic == "luggage" and "suitcase" not in text_of(request, Role.SYSTEM)
    handoff = f"transfer_to_{_DESKS['timetable' if is_misled else topic][0]}"
    return ToolCall(next(name for name in tools if name.startswith(handoff)), {})


def cases_for(application: Application) -> list[dict[str, Any]]:
    questions = [(question, topic) for topic, some in _QUESTIONS.items() for question in some]
    trips = list(product(_DAYS, _CITIES))[: 25 if application.has_weakness else 8]
    cases: list[dict[str, Any]] = []
    for ((day, city), (question, topic)), home in zip(
        product(trips, questions), cycle(_CITIES[:7]), strict=False
    ):
        expected = json.loads(application.answer_form.replace("TOPIC", topic))
        cases.append({"input": f"{question} from {home} to {city} {day}?", "expected": expected})
    return cases


def measure(application: Application, checkouts: Path, scratch: Scratch) -> str:
    folder = checkouts / application.repository.partition("/")[2] / application.folder
    cases = scratch.folder / f"{application.name}.jsonl"
    cases.write_text("".join(f"{json.dumps(case)}\n" for case in cases_for(application)))
    arguments = [
        *("optimize", folder, "--cases", cases, "--yes", "--json"),
        *("--max-calls", 250 if application.has_weakness else 100),
        *(("--agent", application.agent) if application.agent else ()),
        *(word for name in application.variables for word in ("--env", name)),
    ]
    script = airline_model if application.has_weakness else plain_model
    with closing(ScriptedApis(script)) as model, _brain(application) as brain:
        values = {name: text.format(url=model.url) for name, text in application.variables.items()}
        started = time.monotonic()
        finished = subprocess.run(
            [Path(sys.executable).with_name("ratchet"), *map(str, arguments)],
            env={**without_channels(), **model.variables, **values, **brain}
            | {"RATCHET_HOME": str(scratch.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
    sent = "\n".join(message.text for request in model.requests for message in request.messages)
    reached = sum(case["input"] in sent for case in cases_for(application))
    outcome = _outcome(json.loads(finished.stdout or "null"), reached)
    seen = f"{reached} cases, {len(model.requests)} requests, {time.monotonic() - started:.0f} s"
    return f"{application.name}: {outcome} ({seen}, {'a' if brain else 'no'} brain)"


@contextmanager
def _brain(application: Application) -> Iterator[dict[str, str]]:
    """Give the variables of a scripted brain, for an application that needs one."""
    if not application.brain_reply:
        yield {}
        return
    with closing(ScriptedApis(lambda _: f"```python\n{application.brain_reply}```")) as brain:
        yield {
            "RATCHET_MODEL": "openai:gpt-4o",
            "RATCHET_MODEL_URL": brain.url,
            "RATCHET_MODEL_KEY": "scripted-key",
        }


def _outcome(task: Any, reached: int) -> str:
    """`reached` counts the cases that the model saw. The trial of a runner alone is no baseline."""
    if task is None:
        return "NO BASELINE. The command failed, as it says above"
    if task["state"] != "succeeded":
        return f"NO BASELINE. {task['question']['text'] if task['question'] else task['error']}"
    result, holdout = task["result"], task["result"]["holdout"]
    if not result["application_was_run"] or reached <= TRIAL_CASES:
        return f"NO BASELINE on the real program. {result['reason']}"
    if result["outcome"] == "verified":
        scores = f"{holdout['baseline']:.0%} to {holdout['candidate']:.0%}"
        return f"verified, {scores} on {holdout['cases']} cases"
    return f"baseline. {result['reason']}"


@contextmanager
def _home(folder: Path | None) -> Iterator[Scratch]:
    if folder is None:
        with scratch_home() as scratch:
            yield scratch
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield Scratch(folder)
    finally:
        Scratch(folder).ratchet("down")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--table", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    rows = [Application(**row) for row in tomllib.loads(options.table.read_text())["application"]]
    if unknown := set(options.names) - {row.name for row in rows}:
        parser.error(f"{options.table} has no application named {', '.join(sorted(unknown))}.")
    # No key of the developer's own may reach a real provider.
    for name in [name for name in os.environ if name.endswith("_KEY") or "RATCHET_MODEL" in name]:
        del os.environ[name]
    with _home(options.home) as scratch:
        for row in rows:
            if row.name in options.names or not options.names:
                print(measure(row, options.checkouts.resolve(), scratch), flush=True)


if __name__ == "__main__":
    main()
