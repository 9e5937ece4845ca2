"""Requests that are sound but for one extreme value, which random ones seldom are."""

from marshmallow import fields

from tests.support import trace_files as samples
from tests.support.damage import AWKWARD, places

TEXTS = ["", " ", "a\0b", "\ud800", "%_\\'\"&|!(:*\n{0}\u202e", "é" * 3000, "9" * 30]
WHOLE = [0, -1, 2**31 - 1, 2**31, 2**63 - 1, 2**63, 10**400]
NUMBERS = [0, -1e308, 5e-324, 1e9, 1e308, 10**400, float("nan")]
TIMES = [
    "0001-01-01T00:00:00Z",
    "0001-01-01T00:00:00+23:59",
    "1969-12-31T23:59:59+20:00",
    "2020-01-01T00:00:00+23:59",
    "9999-12-31T23:59:59.999999Z",
    "9999-12-31T23:59:59-23:59",
]
CURSORS = ["0", "9" * 18, "9" * 16 + "-" + "9" * 18]
ANYTHING = ["a\0b", "\ud800", 10**400, float("inf"), {"\0\ud800": [float("nan")]}]

_RUN = samples.PLAIN | {"input": "Hi", "status": "ok", "tokens": 3, "score": 1, "environment": "a"}
_CASE = {"input": "Hi", "expected": "Hello", "group": "a", "origin": "mail", "stored_as": ""}
# What operations take as a file, or in a form of their own.
DOCUMENTS = {
    "add_dataset": [_CASE | {"source": "file", "split": "train", "model_labelled": False}],
    "import_traces": [_RUN, samples.LANGFUSE, samples.LANGSMITH, samples.BRAINTRUST],
    "receive_traces": [samples.otlp(samples.OTLP_SPAN)],
}


def ways_to_spoil(documents):
    return [(it, place, value) for it in documents for place in places(it) for value in AWKWARD]


def with_one_extreme(schema, sound):
    for name, field in schema.fields.items():
        key = field.data_key or name
        for value in CURSORS if name == "cursor" else _extremes(field, sound.get(key)):
            yield sound | {key: value}


def _extremes(field, sound):
    match field:
        case fields.Nested():
            return with_one_extreme(field.schema, sound or {})
        case fields.List():
            return [[], *([item] for item in _extremes(field.inner, sound and sound[0]))]
        case fields.Dict():
            values = list(_extremes(field.value_field, None))
            usual = 1 if isinstance(field.value_field, fields.Number) else "a"
            known = next(iter(sound or "a"))
            return [*({key: usual} for key in TEXTS), *({known: value} for value in values)]
        case fields.UUID() | fields.Boolean():
            return []
        case fields.String():
            return TEXTS
        case fields.Integer():
            return WHOLE
        case fields.Number():
            return NUMBERS
        case fields.DateTime():
            return TIMES
    return ANYTHING
