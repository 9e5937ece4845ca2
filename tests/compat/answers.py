"""What the API says about a state: every GET route, for every record that a list names."""

import math
import re
from collections import defaultdict

from app.operations.catalogue import operations_by_name

# They describe the running service or what would happen, and nothing that is stored.
_NOT_STORED = {
    "diagnose_service",
    "get_addresses",
    "get_measurement_trial",
    "list_providers",
    "preview_go",
    "preview_pull_request",
}
# The list that gives a path's parameter its values, and the field of its items that holds them.
_GIVEN_BY = {
    "acquisition_id": ("list_acquisitions", "id"),
    "agent": ("list_prompts", "agent"),
    "agent_id": ("list_agents", "id"),
    "alert_id": ("list_alerts", "id"),
    "attempt_id": ("list_attempts", "id"),
    "channel_id": ("list_channels", "id"),
    "check_id": ("list_checks", "id"),
    "comparison_id": ("list_comparisons", "id"),
    "connection_id": ("list_connections", "id"),
    "cycle_id": ("list_cycles", "id"),
    "dataset_id": ("list_datasets", "id"),
    "deployment_id": ("list_deployments", "id"),
    "improvement_id": ("list_improvements", "id"),
    "issue_id": ("list_issues", "id"),
    "lesson_id": ("list_lessons", "id"),
    "measurement_id": ("list_measurements", "id"),
    "monitor_id": ("list_monitors", "id"),
    "observation_id": ("list_observations", "id"),
    "project_id": ("list_projects", "id"),
    "proposal_id": ("list_proposals", "id"),
    "rollout_id": ("list_rollouts", "id"),
    "rubric_id": ("list_rubrics", "id"),
    "series_id": ("list_series", "id"),
    "task_id": ("list_tasks", "id"),
    "trace_id": ("list_traces", "trace_id"),
    "version": ("list_prompt_versions", "version"),
}
# Of a project's traces and of a task's runs, which are much alike, so many are read in full.
_READ_IN_FULL = {"trace_id": 4, "rollout_id": 4}


def gather(opened):
    """By address. Fails where a route found nothing to show, so that the scenario is extended."""
    answers, replies = {}, defaultdict(list)

    def visit(operation):
        if operation.name not in replies:
            is_paged = operation.request and "cursor" in operation.request().fields
            for ids in ids_for(operation):
                address = operation.path.format(**ids) + ("?limit=1000" if is_paged else "")
                answers[address] = answer = opened.answer(address)
                assert answer["status"] < 500, (address, answer)
                if answer["status"] == 200:
                    replies[operation.name].append((ids, answer["body"]))
        return replies[operation.name]

    def ids_for(operation):
        if not (names := re.findall(r"\{(\w+)\}", operation.path)):
            return [{}]
        source, field = _GIVEN_BY[names[-1]]
        return [
            ids | {names[-1]: item[field]}
            for ids, page in visit(operations_by_name()[source])
            for item in page["items"][: _READ_IN_FULL.get(names[-1])]
        ]

    unseen = [
        name
        for name, operation in operations_by_name().items()
        if not operation.writes and name not in _NOT_STORED
        if not any(isinstance(it, str) or it.get("items", True) for _, it in visit(operation))
    ]
    assert not unseen, f"The scenario leaves nothing for {unseen}."
    return answers


def losses(recorded, now, place):
    """Where `now` says less than was recorded, or something else. It may have new fields."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        for name, value in recorded.items():
            if name not in now:
                yield f"{place}.{name} is missing"
            elif not (_is_worded_on_reading(name, now) and _are_texts(value, now[name])):
                yield from losses(value, now[name], f"{place}.{name}")
    elif isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from losses(*pair, f"{place}[{index}]")
    elif not _is_same(recorded, now):
        yield f"{place} was {recorded!r:.200}, and is {now!r:.200}"


def _is_worded_on_reading(name, record):
    """A recommendation's obstacle is not stored, nor is the reason of an undecided attempt."""
    return name == "obstacle" or (name == "reason" and record.get("is_pending") is True)


def _are_texts(*values):
    return all(isinstance(it, str) and it for it in values)


def _is_same(recorded, now):
    if isinstance(recorded, float) and isinstance(now, float):
        # What is computed on reading may round otherwise on another processor.
        return math.isclose(recorded, now, rel_tol=1e-9, abs_tol=1e-12)
    return recorded == now and isinstance(recorded, bool) == isinstance(now, bool)
