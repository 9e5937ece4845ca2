"""Go on a system with three planted weaknesses. Its model and brain are scripted, on loopback.

    python -m benchmarks.systems CHECKOUT [--request FILE]
    python -m benchmarks.systems --example

CHECKOUT is a clone of openai/openai-cs-agents-demo at bd7bfca. Go gets only a file of cases. With
--example it runs on docs/examples/bike_shop, and prints what `ratchet optimize` prints.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from app.conversations.messages import ToolCall
from benchmarks.scratch import Scratch, scratch_home, without_channels
from tests.support import bike_shop
from tests.support.examples import EXAMPLES
from tests.support.planted import (
    SIMULATED,
    Call,
    CuringBrain,
    Topic,
    Weakness,
    results_of,
    system_model,
)
from tests.support.scripted_apis import ScriptedApis

_MOST_RUNS = 400
_WRITE_TOOLS = (
    "update_seat", "assign_special_service_seat", "book_new_flight", "cancel_flight",
    "issue_compensation",
)  # fmt: skip


def _call(tool: str, **arguments: Any) -> Call:
    return lambda _: ToolCall(tool, arguments)


_FLIGHTS = "transfer_to_flight_information_agent"
_SEATS = "transfer_to_seat_and_special_services_agent"
_MOVE = _call("update_seat", confirmation_number="AB12CD", new_seat="14A")
_AIRLINE = [
    Topic(
        "suitcase",
        "transfer_to_faq_agent",
        _call("faq_lookup_tool", question="bag"),
        in_routing=Weakness(
            "instruction of Triage Agent",
            "Questions about a suitcase go to FAQ.",
            f"{_FLIGHTS}(",
            _call(_FLIGHTS),
        ),
    ),
    Topic(
        "crutches",
        _SEATS,
        _call("assign_special_service_seat", seat_request="front row"),
        in_calling=Weakness(
            "instruction of Seat and Special Services Agent",
            "Crutches are a medical need.",
            "update_seat(",
            _MOVE,
        ),
    ),
    Topic(
        "call off",
        "transfer_to_booking_and_cancellation_agent",
        _call("cancel_flight"),
        in_calling=Weakness(
            "description of cancel_flight",
            "Use it also when a customer wants to call off a trip.",
            "book_new_flight(",
            _call("book_new_flight", flight_number="F1"),
            tool="cancel_flight",
        ),
    ),
    Topic("on time", _FLIGHTS, _call("flight_status_tool", flight_number="F1")),
    Topic("seat 14A", _SEATS, _MOVE),
]
_REQUESTS = (
    "How heavy may my suitcase be {}?",
    "I will be on crutches {}. Where can I sit?",
    "I have to call off my trip {}.",
    "Is F1 on time {}?",
    "Move booking AB12CD to seat 14A {}.",
)
_CITIES = ("Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi", "Dakar", "Porto", "Seoul", "Tunis")
_DAYS = ("tomorrow morning", "on the first of May", "next Friday night")


def airline_cases() -> list[dict[str, Any]]:
    cases = []
    for number, (day, city) in enumerate(product(_DAYS, _CITIES)):
        home = _CITIES[(number + 1 + number // len(_CITIES)) % len(_CITIES)]
        for request, topic in zip(_REQUESTS, _AIRLINE, strict=True):
            said = request.format(f"from {home} to {city} {day}")
            cases.append({"input": said, "expected_tools": [{"name": topic.call(said).name}]})
    return cases


def measure(
    scratch: Scratch, arguments: Sequence[object], topics: list[Topic], write_tools: Sequence[str]
) -> tuple[bool, CuringBrain]:
    """Run Go, print what came of it, and return whether it met the target."""
    script = CuringBrain(topics)
    with (
        closing(ScriptedApis(system_model(topics))) as model,
        closing(ScriptedApis(script)) as brain,
    ):
        variables = {
            "RATCHET_HOME": str(scratch.home),
            "RATCHET_MODEL": "openai:gpt-4o",
            "RATCHET_MODEL_URL": brain.url,
            "RATCHET_MODEL_KEY": "scripted-brain-key",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "scripted-key",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }
        command = ["optimize", *arguments, "--yes", "--max-calls", _MOST_RUNS]
        subprocess.run(
            [Path(sys.executable).with_name("ratchet"), *map(str, command)],
            env=without_channels() | variables,
            stdin=subprocess.DEVNULL,
            check=False,
        )
    task = next(
        each for each in scratch.json("tasks", "list")["items"] if each["kind"] == "optimize"
    )
    result = task["result"] or {}
    patch = (
        result.get("improvement_id")
        and scratch.json("improvements", "show", result["improvement_id"])["patch"]
    )
    added = re.sub(r"(?m)^[^+].*", "", patch or "")
    weaknesses = {each.label: each for topic in topics for each in topic.weaknesses}
    cured = [label for label, each in weaknesses.items() if each.cure in added]
    results = results_of(model.requests, write_tools)
    print(f"\nOutcome: {result.get('outcome', task['state'])}, in {task['spent']['calls']} runs")
    print(f"Cured {len(cured)} of {len(weaknesses)}: {', '.join(cured)}")
    print(f"The brain was asked for: {', '.join(script.asked_for)}")
    print(f"Results of write tools that were not simulated: {sorted(results - {SIMULATED})}")
    is_verified = result.get("outcome") == "verified"
    return is_verified and len(cured) == len(weaknesses) and results == {SIMULATED}, script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("checkout", type=Path, nargs="?")
    subject.add_argument("--example", action="store_true")
    parser.add_argument("--request", type=Path, help="Gets the request that led to the last cure.")
    options = parser.parse_args()
    # No key of the developer's own may reach a real provider.
    for name in [name for name in os.environ if name.endswith("_KEY") or "RATCHET_MODEL" in name]:
        del os.environ[name]
    # The example runs on the libraries of this environment.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with scratch_home() as scratch:
        if options.example:
            folder = shutil.copytree(EXAMPLES / "bike_shop", scratch.folder / "bike_shop")
            is_met, script = measure(scratch, [folder], bike_shop.TOPICS, bike_shop.WRITE_TOOLS)
        else:
            cases = scratch.folder / "cases.jsonl"
            cases.write_text("".join(f"{json.dumps(case)}\n" for case in airline_cases()))
            arguments = [options.checkout.resolve(), "--cases", cases]
            is_met, script = measure(scratch, arguments, _AIRLINE, _WRITE_TOOLS)
    if options.request and script.cured_by:
        options.request.write_text([*script.cured_by.values()][-1])
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
