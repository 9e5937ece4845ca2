"""Proposes the models and parameters that the user lists, one setting after another."""

import json
from collections.abc import Mapping, Sequence

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.domain.changes import AttemptStatus
from app.domain.search.state import ProposerContext, RevisionStore, SearchState
from app.scanner import is_test
from app.slots import Value, split_address, with_setting

NAME = "swaps"


def require_swappable(
    source: RevisionStore, swaps: Mapping[str, Sequence[Value]], evaluation: Sequence[str | None]
) -> None:
    """`evaluation` has the paths of the cases and of the scorer's files."""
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


def propose(arena: SearchState, turn: ProposerContext) -> None:
    """Each setting is tried on top of the best values of those before it."""
    untried = []
    for address, values in turn.swaps.items():
        (path, name), start = split_address(address), arena.leader
        content = start.files.get(path) or arena.source.read(path) or b""
        for value in values:
            change = f"{name} = {json.dumps(value, ensure_ascii=False)}"
            summary = start.followed_by(change)
            try:
                changed = with_setting(address, content, value)
            except InvalidInput as error:
                arena.record(NAME, summary, AttemptStatus.FAILED, str(error))
                continue
            if changed == content or arena.is_solved:
                continue
            if arena.calls >= turn.until_calls:
                untried.append(change)
            elif candidate := arena.admit_files(NAME, summary, {path: changed}, start):
                arena.race(candidate)
    if untried:
        arena.notes.append(f"The limit on calls left these swaps untried: {', '.join(untried)}.")
