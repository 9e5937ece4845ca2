"""Imports tau-bench's recorded conversations, and checks each tool call against the file.

With a brain in RATCHET_MODEL and --assess, it also prints each issue beside its traces' rewards.
"""

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import httpx

from app.interfaces.presentation import issue_size
from benchmarks.scratch import scratch_home


@click.command(help=__doc__)
@click.argument("trajectories", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--assess", is_flag=True, help="Assess them too.")
def main(trajectories: Path, assess: bool) -> None:
    """Import the file into a new install, and compare."""
    records = {(it["task_id"], it["trial"]): it for it in json.loads(trajectories.read_bytes())}
    with scratch_home() as scratch:
        url = scratch.json("up")["url"]
        project = f"/api/projects/{scratch.json('traces', 'import', trajectories)['project_id']}"
        key = {"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()}
        with httpx.Client(base_url=url, headers=key, trust_env=False, timeout=120) as client:
            rewards = _compare(client, project, records)
            if assess:
                began = time.monotonic()
                result = scratch.json("assess")["result"]
                print(f"Assessed {result['traces']} in {time.monotonic() - began:.0f} s.")
                print(*result["notes"], *(it["message"] for it in result["missing"]), sep="\n")
                _show_issues(client, project, rewards)


def _all(client: httpx.Client, path: str) -> Iterator[Any]:
    page = client.get(path, params={"limit": 100}).raise_for_status().json()
    yield from page["items"]
    while cursor := page["next_cursor"]:
        page = client.get(path, params={"limit": 100, "cursor": cursor}).raise_for_status().json()
        yield from page["items"]


def _compare(client: httpx.Client, project: str, records: dict[Any, Any]) -> dict[str, float]:
    """Print how many conversations came through whole, and return the rewards by trace."""
    rewards, whole, calls = {}, 0, 0
    for trace in _all(client, f"{project}/traces"):
        trace_id = trace["trace_id"]
        spans = client.get(f"{project}/traces/{trace_id}").json()["spans"]
        root = next(span["attributes"] for span in spans if span["span_id"] == trace_id)
        record = records[root["task_id"], root["trial"]]
        messages = _all(client, f"{project}/trace-messages/{trace_id}")
        stored = [
            (it["name"], it["arguments"], it["result"]) for m in messages for it in m["calls"]
        ]
        rewards[trace_id] = trace["scores"]["reward"]
        whole += stored == _calls(record["traj"]) and rewards[trace_id] == record["reward"]
        calls += len(stored)
    expected = sum(len(_calls(record["traj"])) for record in records.values())
    print(f"{whole} of {len(records)} conversations are whole, with {calls} of {expected} calls.")
    return rewards


def _calls(messages: list[Any]) -> list[tuple[str, Any, str]]:
    asked = [call["function"] for message in messages for call in message.get("tool_calls") or ()]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    pairs = zip(asked, results, strict=True)
    return [(call["name"], json.loads(call["arguments"]), result) for call, result in pairs]


def _show_issues(client: httpx.Client, project: str, rewards: dict[str, float]) -> None:
    print(f"Mean reward of all: {statistics.mean(rewards.values()):.2f}")
    for issue in _all(client, f"{project}/issues"):
        occurrences = _all(client, f"/api/issues/{issue['id']}/occurrences")
        own = [rewards[occurrence["trace_id"]] for occurrence in occurrences]
        mean = f"{statistics.mean(own):.2f}" if own else "none"
        print(f"{len(own):>4} traces, mean reward {mean}  [{issue['kind']}] {issue['title']}")
        if issue["size"] and issue["kind"] == "diagnosis":
            print(f"     {issue_size(issue['size'])}")


if __name__ == "__main__":
    main()
