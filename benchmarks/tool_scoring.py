"""Checks the tools scorer and pass^k against tau-bench's recorded conversations and rewards.

    python -m benchmarks.tool_scoring PATH/historical_trajectories/gpt-4o-airline.json

tau-bench rewards a run when its database ends as the expected actions would leave it, so only
its writes are expected here. Its tasks also list the reads of one solution, which it never checks.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from app.config import AgentConfig
from app.conversations import ModelReply, ModelRequest, Role, read_message
from app.domain.changes import pass_rates
from app.domain.datasets import Case
from app.domain.evaluation import label_scorer
from app.domain.execution import Ending, ModelStep, Rollout

_WRITES = ("book_", "cancel_", "update_", "send_")


def rollout_of(trajectory: list[dict[str, Any]]) -> Rollout:
    """Return a recorded conversation as the gateway would have seen it."""
    messages = tuple(map(read_message, trajectory))
    steps = [
        ModelStep(ModelRequest(None, messages[:index]), ModelReply(message))
        for index, message in enumerate(messages)
        if message.role is Role.ASSISTANT
    ]
    return Rollout(Ending.ANSWERED, output="", requests=len(steps), load_steps=lambda: steps)


def score_of(record: dict[str, Any], with_reads: bool) -> float | None:
    """Return the tools scorer's score for one recorded conversation."""
    rollout, actions = rollout_of(record["traj"]), record["info"]["task"]["actions"]
    expected = [
        {"name": action["name"], "arguments": action["kwargs"]}
        for action in actions
        if with_reads or action["name"].startswith(_WRITES)
    ]
    writes = [call.name for call in rollout.tool_calls if call.name.startswith(_WRITES)]
    config = AgentConfig(scorer="tools", write_tools=writes)
    return label_scorer(config)(Case(expected_tools=expected), rollout)


def main() -> None:
    """Print how often the scorer agrees with the rewards, and pass^k from both."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trajectories", type=Path)
    records = json.loads(parser.parse_args().trajectories.read_bytes())
    rewards = [record["reward"] for record in records]
    scores = [score_of(record, with_reads=False) for record in records]
    strict = [score_of(record, with_reads=True) for record in records]
    for name, given in (("the writes", scores), ("the listed reads too", strict)):
        agreeing = sum(score == reward for score, reward in zip(given, rewards, strict=True))
        print(f"Expecting {name}, the scorer agrees in {agreeing} of {len(records)}")
    for record, score in zip(records, scores, strict=True):
        if score != record["reward"]:
            outputs = record["info"]["task"]["outputs"]
            place = f"task {record['task_id']}, trial {record['trial']}"
            print(f"  {place}: score {score}, reward {record['reward']}, must say {outputs}")
    for name, given in (("rewards", rewards), ("scores", scores)):
        by_task = defaultdict(list)
        for record, score in zip(records, given, strict=True):
            by_task[record["task_id"]].append(score or 0.0)
        runs = list(by_task.values())
        rates = pass_rates(runs, None, max(map(len, runs)))
        print(f"From the {name}:", ", ".join(f"pass^{it.k} {it.score:.3f}" for it in rates))


if __name__ == "__main__":
    main()
