"""The check that a case's input reaches the agent's model."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from app.core.text import as_text, one_line, shorten
from app.domain.execution import Rollout


def why_input_is_lost(inputs: Sequence[Any], run: Callable[[int, int], Rollout]) -> str | None:
    """Return the reason if requests were seen, and no case's input was in any of them.

    `run` takes the index of an input and of a repeat.
    """
    sent: dict[int, list[str]] = {}
    for index, case_input in enumerate(inputs):
        if requests := _requests(run(index, 0)):
            if any(form in text for form in _whole_forms(case_input) for text in requests):
                return None
            sent[index] = requests
    if not sent or _has_words_of_its_own(inputs, sent):
        return None
    # An input such as an id or a file's name shapes the request without standing in it.
    do_differ = len({tuple(requests) for requests in sent.values()}) > 1
    if do_differ and all(_requests(run(index, 1)) == sent[index] for index in sent):
        return None
    index = next(iter(sent))
    last = next(each for each in run(index, 0).steps if each.request.messages).request.messages[-1]
    return (
        f"The case's input does not reach the model. For {_quoted(as_text(inputs[index]))}, the "
        f"model's last message was {_quoted(last.text)}."
    )


def _requests(rollout: Rollout) -> list[str]:
    """Return the text of each request that could be read."""
    messages = (step.request.messages for step in rollout.steps)
    return [_plain(" ".join(each.text for each in said)) for said in messages if said]


def _whole_forms(case_input: Any) -> list[str]:
    longest = max(_texts(case_input), key=len, default="")
    return [_plain(longest), _plain(json.dumps(longest)[1:-1])]


def _has_words_of_its_own(inputs: Sequence[Any], sent: dict[int, list[str]]) -> bool:
    """An agent may reword its input. Words that every case's request has are the prompt's."""
    counts = {index: Counter[str]() for index in sent}
    for index, requests in sent.items():
        for text in requests:
            counts[index] |= Counter(_words(text))
    return any(
        counts[index][word] > min((counts[i][word] for i in sent if i != index), default=0)
        for index in sent
        for text in _texts(inputs[index])
        for word in _words(_plain(text))
        # A counter or a clock could supply a short number.
        if not (word.isdigit() and len(word) < 5)
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts([each for key, each in value.items() if key != "role"])
    elif isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    else:
        yield as_text(value)


def _plain(text: str) -> str:
    return one_line(text).casefold()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _quoted(text: str) -> str:
    return json.dumps(shorten(text, 200), ensure_ascii=False)
