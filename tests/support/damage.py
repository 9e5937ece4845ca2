"""Strategies that spoil a sound file or JSON value in a few places."""

import copy

from hypothesis import strategies as st

_MARKS = st.text('{}[]<>/",:;\n\r\\e-.09', max_size=4).map(str.encode)
_SNIPPETS = st.sampled_from([b"\\ud800", b"\\u0000", b"1e999", b"9" * 5000, b"NaN", b"\xff\xfe"])
AWKWARD = [
    *(None, True, 0, -1, 0.5, 1e308, -1e308, 2**63, 10**400, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "²", "1e999", "9" * 5000, "0001-01-01T00:00:00+23:59"),
    *("9999-12-31T23:59:59-23:59", '{"a": [1e999]}', [], [None], [[]], [{}], {}, {"\ud800": {}}),
]


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=4) | _MARKS | _SNIPPETS)
        content = content[:start] + patch + content[start + draw(st.integers(0, 9)) :]
    return content


def places(value):
    """The path to each part of a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (key,)
            yield from ((key, *rest) for rest in places(value[key]))


def replaced(value, place, other):
    value = inner = copy.deepcopy(value)
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = copy.deepcopy(other)
    return value


def misshapen(value):
    somewhere = st.sampled_from(list(places(value)))
    return st.builds(replaced, st.just(value), somewhere, st.sampled_from(AWKWARD))
