"""Proposes the models and parameters that the user lists, one setting after another."""

from collections.abc import Mapping, Sequence

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.domain.changes import AttemptStatus, Swap
from app.domain.search.state import ProposerContext, RevisionStore, SearchState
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


def propose(state: SearchState, context: ProposerContext) -> None:
    """Try each setting's values on top of the best values of the settings before it."""
    untried = []
    for address, values in context.swaps.items():
        (path, _), start = split_address(address), state.leader
        content = start.files.get(path) or state.source.read(path) or b""
        for value in values:
            swap = Swap(address, value)
            try:
                changed = with_setting(address, content, value)
            except InvalidInput as error:
                state.record(NAME, describe_swap(swap), AttemptStatus.FAILED, str(error))
                continue
            if changed == content or state.is_solved:
                continue
            if state.calls >= context.until_calls:
                untried.append(describe_swap(swap))
            elif candidate := state.admit_files(NAME, [swap], {path: changed}, start):
                state.race(candidate)
    if untried:
        state.notes.append(f"The limit on calls left these swaps untried: {', '.join(untried)}.")
