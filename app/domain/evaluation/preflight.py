"""Cheap checks, on training cases, that a search would measure anything at all."""

from collections.abc import Sequence

from app.core.errors import InvalidInput, RatchetError, Unavailable
from app.core.text import shorten
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.results import Result
from app.integrations.runners.command import Ending
from app.scanner.config import CONFIG_FILE

_SAMPLE = 3
PREFLIGHT_CALLS = 3 * _SAMPLE
_MOST_TIMEOUTS = 2
_PROTOCOL = (
    'It must read lines of {"id", "input"} and answer each with one line of {"id", "output"}, '
    "as JSON on standard output, flushed."
)


def require_working_agent(bench: Bench, train: Sequence[Case]) -> None:
    revision, failures = bench.source.base.revision, []
    for result in bench.results(revision, train[:_SAMPLE], "Starting the agent"):
        if result.ending is Ending.ANSWERED:
            break
        failures.append(result)
        timeouts = sum(failure.ending is Ending.TIMED_OUT for failure in failures)
        if len(failures) == len(train[:_SAMPLE]) or timeouts == _MOST_TIMEOUTS:
            raise explain_failure(bench, result)
    if failure := bench.failed_check(revision):
        raise InvalidInput(
            f"Before any change, the check {failure}\nMake it pass without the case file, or take "
            f"it out of `checks` in {CONFIG_FILE}."
        )


def reads_its_prompts(bench: Bench, train: Sequence[Case]) -> bool:
    """An agent that runs from elsewhere, as by an absolute path, would never see a candidate."""
    source, paths = bench.source, bench.environment.config.prompt_paths
    # Garbled as well as removed, since an agent may fall back on a built-in copy.
    for content in (None, b"Reply with the word BROKEN and nothing else.\n"):
        broken = source.commit(dict.fromkeys(paths, content))
        for case in train[:_SAMPLE]:
            usual, changed = bench.result(source.base.revision, case), bench.result(broken, case)
            if (usual.ending, usual.output) != (changed.ending, changed.output):
                return True
    return False


def explain_failure(bench: Bench, result: Result) -> RatchetError:
    """Quotes the agent's output, so it must never be given a holdout result."""
    what = f"The agent (`{bench.environment.config.run}`) {shorten(result.error or '', 400)}"
    last_line = ["", *result.log.splitlines()][-1].strip()
    printed = f" Its last output: {shorten(last_line, 300)}" if last_line else ""
    lines = [what.rstrip(".") + "." + printed, _next_step(result), *bench.environment.notes]
    kind = Unavailable if result.ending is Ending.RETRYABLE else InvalidInput
    return kind("\n".join([*lines, *bench.source.base.notes]))


def _next_step(result: Result) -> str:
    if result.ending in (Ending.RETRYABLE, Ending.ERROR) or "Connection" in result.log:
        return (
            "Check that its model can be reached, and that `env` in "
            f"{CONFIG_FILE} grants the variables it needs."
        )
    if result.ending is Ending.TIMED_OUT:
        return f"{_PROTOCOL} If it is only slow, raise `timeout` in {CONFIG_FILE}."
    if "No module named" in result.log or "Cannot find module" in result.log:
        return f"Install its dependencies in the project's .venv, or add `setup` to {CONFIG_FILE}."
    if result.ending is Ending.FLOODED or (result.error or "").startswith("exited with code 0 "):
        return _PROTOCOL
    return (
        "Make sure that the command works in a fresh clone. It gets only the variables under "
        f"`env` and the ignored files under `copy` in {CONFIG_FILE}, and no case file."
    )
