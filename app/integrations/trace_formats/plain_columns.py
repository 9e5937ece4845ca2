"""The usual names of the columns in a table of runs."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from app.core.text import normalise
from app.integrations.trace_formats.row import folded

NANOSECONDS = {
    name: size
    for size, names in (
        (1, "ns nanos nanoseconds"),
        (10**3, "us \u03bcs micros microseconds"),
        (10**6, "ms msec msecs millis millisecond milliseconds"),
        (10**9, "s sec secs second seconds"),
        (60 * 10**9, "min mins minute minutes"),
    )
    for name in names.split()
}
# The first name that a file has wins.
_NAMES = {
    "trace_id": "trace_id run_id request_id id uuid event_id",
    "span_id": "span_id",
    "parent_id": "parent_span_id parent_id",
    "start": "started_at start_time start_timestamp start started timestamp created_at datetime "
    "ts timestamp_ms created time",
    "date": "date start_date day",
    "end": "ended_at end_time end_timestamp end ended finished_at completed_at",
    "name": "name trace_name run_name operation",
    "agent": "agent agent_name",
    "service": "service service_name app application",
    "model": "model model_name",
    "input": "input inputs user_input prompt question query request user_message",
    "output": "output outputs response answer completion reply",
    "cost": "cost_usd total_cost_usd cost total_cost",
    "tokens": "tokens total_tokens token_count tokens_used",
    "input_tokens": "input_tokens prompt_tokens tokens_in",
    "output_tokens": "output_tokens completion_tokens tokens_out",
    "usage": "usage token_usage",
    "status": "status status_code outcome state",
    "success": "success ok succeeded",
    "error": "error error_message exception is_error failed",
    "session_id": "session_id session conversation_id thread_id",
    "environment": "environment env",
    "release": "release version app_version",
    "revision": "revision commit git_sha git_commit commit_sha",
    "metadata": "metadata",
    "scores": "scores",
}
_DURATION = re.compile(
    r"(?:total|e2e|endtoend)?(?:latency|duration|elapsed(?:time)?|took|timetaken|runtime(?=.)"
    r"|(?:response|execution|processing)time)"
    rf"(?:in)?({'|'.join(NANOSECONDS)})?"
)
_SCORE = re.compile(r"(.+_)?(score|reward|rating)|quality|scores?_.+")
_MEASURED = {"start", "date", "latency", "cost", "tokens", "status", "success", "error", "scores"}


@dataclass(frozen=True)
class Columns:
    # From a field of _NAMES, or "latency", to the name that the file gives it.
    named: dict[str, str]
    latency_unit: str | None
    # These two lead from the file's name to a plain one.
    scores: dict[str, str]
    others: dict[str, str]

    @property
    def describe_a_run(self) -> bool:
        is_telling = self.named.keys() & _MEASURED or self.named.keys() >= {"input", "output"}
        return len(self.named) + len(self.scores) > 1 and bool(is_telling or self.scores)

    @property
    def hold_only_scores(self) -> bool:
        names_a_trace = folded(self.named.get("trace_id", "")) == "traceid"
        is_bare = self.named.keys() <= {"trace_id", "span_id", "scores"}
        return names_a_trace and is_bare and bool(self.scores or "scores" in self.named)


@lru_cache(maxsize=256)
def columns_of(names: tuple[str, ...]) -> Columns:
    plain = {folded(name).removesuffix("utc"): name for name in names if _is_usable(name)}
    named = {}
    for field, usual in _NAMES.items():
        if fitting := [plain[name] for name in map(folded, usual.split()) if name in plain]:
            named[field] = fitting[0]
    durations = [(found[1], plain[name]) for name in plain if (found := _DURATION.fullmatch(name))]
    unit = None
    if durations:
        unit, named["latency"] = min(durations, key=lambda duration: duration[0] is None)
    rest = {name: _snake(name) for name in names if name not in named.values() and _snake(name)}
    scores = {
        name: re.sub("^scores?_", "", key) for name, key in rest.items() if _SCORE.fullmatch(key)
    }
    others = {name: key for name, key in rest.items() if name not in scores}
    return Columns(named, unit, scores, others)


def _is_usable(name: str) -> bool:
    """`Cost (€)` is no cost in dollars."""
    return all(mark == "$" or unicodedata.category(mark) != "Sc" for mark in name)


def _snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", "_", normalise(words)).strip("_")
