"""Groups traces by kind of request, without a model.

The method is spherical k-means on the TF-IDF of the user's words and the tools that were called.
"""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from app.domain.traces.conversation import TraceConversation

OTHER_REQUESTS = "other"
_MOST_KINDS = 12
_MOST_TERMS = 600
_CHARACTERS_A_TURN = 400
_ROUNDS = 15
# Scripts that put no space between words are read in pairs of characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TERM = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|(?<![\w@.])([^\W\d_{_UNSPACED}]{{3,20}})(?![\w@])")
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "the and for you your that this with have has was are can could would like please need "
        "want help hello thanks thank there what but not don from about just sure all its any get",
    )
)


def request_kinds(conversations: Iterable[TraceConversation]) -> list[str]:
    """Return each trace's kind of request, named by its typical words, as "cancel, flight".

    A kind is relative to the traces that are given together. Only a few words of each are kept, so
    the conversations may come from a generator. The same traces always give the same kinds.
    """
    return kinds_from_terms([request_terms(conversation) for conversation in conversations])


def request_terms(conversation: TraceConversation) -> tuple[str, ...]:
    """Return the words and tool names by which a trace is grouped."""
    text = " ".join(turn[:_CHARACTERS_A_TURN] for turn in conversation.user_turns[:2]).casefold()
    words = {pair or word for pair, word in _TERM.findall(text)} - _FILLERS
    tools = {call.name[:60] for call in conversation.calls[:100] if not call.is_earlier}
    return tuple(map(sys.intern, sorted(words | tools)))


def kinds_from_terms(requests: Sequence[Sequence[str]]) -> list[str]:
    """Return the kind of each request, given its `request_terms`."""
    frequency = Counter(term for terms in requests for term in terms)
    # A word of one or two traces groups nothing, and may be a customer's name.
    common = sorted(frequency.items(), key=lambda pair: (-pair[1], pair[0]))
    terms = [term for term, n in common if 3 <= n < len(requests)][:_MOST_TERMS]
    columns = {term: column for column, term in enumerate(terms)}
    keys = [tuple(columns[term] for term in own if term in columns) for own in requests]
    distinct = Counter(sorted(filter(None, keys)))
    if not distinct:
        return [OTHER_REQUESTS] * len(requests)
    vectors = np.zeros((len(distinct), len(terms)), np.float32)
    for row, key in enumerate(distinct):
        vectors[row, list(key)] = 1
    vectors *= np.log([len(requests) / frequency[term] for term in terms], dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    wanted = min(_MOST_KINDS, math.ceil(math.sqrt(len(requests) / 2)))
    centres = _centres(vectors, np.array(list(distinct.values()), np.float32), wanted)
    names = [
        ", ".join(terms[at] for at in np.argsort(-centre, kind="stable")[:3] if centre[at] > 0)
        for centre in centres
    ]
    nearest = dict(zip(distinct, (vectors @ centres.T).argmax(axis=1), strict=True))
    return [names[nearest[key]] if key else OTHER_REQUESTS for key in keys]


def _centres(
    vectors: NDArray[np.float32], weights: NDArray[np.float32], wanted: int
) -> NDArray[np.float32]:
    """Return up to so many centres of unit length, seeded by k-means++."""
    random = np.random.default_rng(0)
    chosen = [int(weights.argmax())]
    while len(chosen) < wanted:
        distances = 1 - (vectors @ vectors[chosen].T).max(axis=1).astype(float)
        chances = np.where(distances > 1e-3, distances**2 * weights, 0)
        if not chances.any():
            break
        chosen.append(int(random.choice(len(vectors), p=chances / chances.sum())))
    centres = vectors[chosen]
    for _ in range(_ROUNDS):
        nearest = (vectors @ centres.T).argmax(axis=1)
        sums = ((nearest == np.unique(nearest)[:, None]) * weights) @ vectors
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return centres
