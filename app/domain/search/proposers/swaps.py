"""Proposes the models and parameters that the user lists, one setting after another."""

from collections.abc import Generator, Mapping, Sequence

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.domain.changes import AttemptStatus, Swap
from app.domain.search.problem import ProposerContext, RevisionStore
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.domain.search.summaries import describe_swap
from app.scanner import is_test
from app.slots import Value, split_address, with_setting

NAME = "swaps"


def require_swappable(
    source: RevisionStore, swaps: Mapping[str, Sequence[Value]], evaluation: Sequence[str | None]
) -> None:
    """Refuse swaps that cannot be written, or that change the `evaluation`'s files."""
    for address, values in swaps.items():
        path, _ = split_address(address)
        try:
            if path in (CONFIG_FILE, *evaluation) or is_test(path):
                raise InvalidInput(f"{path} is part of the evaluation or the tests.")
            if (content := source.read(path)) is None:
                raise InvalidInput(f"{path} is not among the project's committed files.")
            for value in values:
                with_setting(address, content, value)
        except InvalidInput as error:
            raise InvalidInput(f"{error} Correct `swaps` in {CONFIG_FILE}.") from None


def propose(state: SearchState, context: ProposerContext) -> Generator[None]:
    """Try each setting's values on top of the best values of the settings before it."""
    untried = [
        Swap(address, value) for address, values in context.swaps.items() for value in values
    ]
    try:
        while untried and not state.is_solved:
            _race_next(state, untried)
            if untried and not state.races_left:
                yield
    finally:
        if untried and not state.is_solved:
            listed = ", ".join(map(describe_swap, untried))
            state.notes.append(f"The limit on calls left these swaps untried: {listed}.")


def _race_next(state: SearchState, untried: list[Swap]) -> None:
    """Take values of the next setting from the list, and race them side by side."""
    start, address, candidates = state.leader, untried[0].address, list[Candidate]()
    path, _ = split_address(address)
    content = start.files.get(path) or state.source.read(path) or b""
    while untried and untried[0].address == address and len(candidates) < max(state.races_left, 1):
        swap = untried.pop(0)
        try:
            changed = with_setting(address, content, swap.value)
        except InvalidInput as error:
            state.record(NAME, describe_swap(swap), AttemptStatus.FAILED, str(error))
            continue
        if changed != content:
            candidates += filter(None, [state.admit_files(NAME, [swap], {path: changed}, start)])
    state.race(*candidates)
