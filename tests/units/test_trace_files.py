import gzip
import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given, settings, strategies as st

from app.core import clock
from app.core.errors import InvalidInput
from app.domain.traces.packing import Rejected, pack
from app.integrations.file_parsing import json_values
from app.integrations.file_parsing.json_values import LongList, truncated
from app.integrations.trace_formats import trace_file
from app.integrations.trace_formats.batches import in_batches
from tests.support import trace_files as samples
from tests.support.trace_files import FILES, PLAIN, lines, protobuf, read

JSON_FILES = [file for _, file in FILES if file.startswith((b"{", b"["))]
keys = st.sampled_from(["a", "id", "[", '"é'])
scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
values = st.recursive(
    scalars | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def run(name):
    return json.dumps(PLAIN | {"run_id": name})


@pytest.mark.parametrize(("name", "file"), FILES, ids=[name for name, _ in FILES])
def test_a_format_is_recognised_from_its_content(name, file):
    spans, report = read(gzip.compress(file))
    assert (report.format, report.traces, report.reasons) == (name, 1, [])
    assert {span.trace_id for span in spans} == {samples.TRACE_ID}


@pytest.mark.parametrize("file", JSON_FILES, ids=range(len(JSON_FILES)))
def test_a_document_too_large_for_memory_reads_like_a_small_one(file, monkeypatch):
    monkeypatch.setattr(clock, "now", partial(datetime, 2026, 3, 5, tzinfo=UTC))
    whole = read(file)
    monkeypatch.setattr(json_values, "_AHEAD", 40)
    stepwise = partial(json_values.read_json_values, largest_whole=100)
    monkeypatch.setattr(trace_file, "read_json_values", stepwise)
    assert read(file) == whole


@given(st.lists(st.dictionaries(keys, values, max_size=3), max_size=4), st.sampled_from([None, 1]))
def test_json_reads_back_through_any_window(objects, indent):
    text = json.dumps(objects, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_values, "_AHEAD", 100)
        records = list(json_values.read_json_values(io.StringIO(text), largest_whole=100))
    assert [truncated(record.value) for record in records] == objects


def test_a_long_list_is_not_held_in_memory():
    text = json.dumps({"data": [{"text": "x" * 1000}] * 300, "after": 1})
    [record] = json_values.read_json_values(io.StringIO(text), largest_whole=2000)
    assert isinstance(record.value["data"], LongList)
    assert (len(list(record.value["data"])), record.value["after"]) == (300, 1)


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (f"{run('a')}\n{run('x')[:30]}\n{run('b')}", "line 2"),
        (f'{run("a")}\n{{"input": \n{run("b")}\n', "line 2"),
        (f"{run('x')[30:]}\n{run('a')}\n{run('b')}", "line 1"),
        (f"{run('a')}\n42\n{run('b')}", "line 2"),
        (f'{run("a")}\n{{"a": {"[" * 5000}{"]" * 5000}}}\n{run("b")}', "line 2"),
        (f'[\n {run("a")},\n {{\n  "a": oops,\n  "b":\n  {{}}\n }},\n {run("b")}\n]', "line 3"),
        (f'{{"data": [{run("a")}, null, {run("b")}]}}', "line 1, item 2"),
    ],
    ids=range(7),
)
def test_a_damaged_record_costs_only_itself(content, place):
    spans, report = read(content)
    assert [span.trace_id for span in spans] == ["a", "b"]
    assert [(reason.count, reason.example) for reason in report.reasons] == [(1, place)]


def test_a_stray_byte_far_into_a_file_is_pointed_out():
    content = (run("a") + "\n" * 300_000).encode() + '{"id": "ü配", "input": "'.encode()
    spans, report = read(content + b'\x92", "status": "ok"}')
    assert [span.trace_id for span in spans] == ["a", "ü配"]
    assert "were replaced" in report.notes[0]


@pytest.mark.parametrize(
    "content",
    [protobuf() + protobuf("ef" * 8)[:-5], gzip.compress(run("a").encode(), mtime=0)[:-6]],
)
def test_a_file_that_is_cut_short_keeps_what_is_whole(content):
    spans, report = read(content)
    assert (len(spans), report.rejected) == (1, 1)
    assert "cut short" in report.reasons[0].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("[]", "holds no traces"),
        ("timestamp,status\n", "holds no traces"),
        ("text,label\nhello,greeting\n", "It has: text, label"),
        ('{"name": "package", "dependencies": {}}', "It has: name, dependencies"),
        ('{"resourceSpans": [{"scopeSpans": [', "not valid JSON"),
        ("id,status,Status\na,ok,error\n", "two columns named `status`"),
        (b"PK\x03\x04" + bytes(50), "workbook"),
        (b"PAR1" + bytes(50), "Parquet"),
        (b"\x1f\x8b" + bytes(50), "damaged gzip"),
        (bytes(range(256)) * 4, "not text"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unreadable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


def test_a_batch_is_a_file_that_gives_the_same_spans():
    odd = PLAIN | {"input": {"a": "\0\ud800"}, "large": 10**30, "score": 1, "error": {"code": 1}}
    spans = [span for _, file in (*FILES, ("", lines(odd))) for span in read(file)[0]]
    [batch] = in_batches(spans)
    assert [pack(span) for span in read(bytes(batch.content))[0]] == [pack(span) for span in spans]


def test_a_huge_value_is_cut_and_flagged():
    [span], _ = read(lines(PLAIN | {"input": ["x" * 1000] * 5000}))
    stored = pack(span).span
    assert (stored.truncated, len(stored.input), stored.cost_usd) == (True, 2**20, 0.25)


def survives(content):
    """It is refused with a message, or gives spans that storing can judge."""
    with suppress(InvalidInput):
        spans, report = read(content)
        assert report.traces > 0
        for span in spans:
            with suppress(Rejected):
                pack(span)


@settings(max_examples=300)
@given(st.sampled_from(FILES), st.data())
def test_no_damage_to_a_file_crashes_its_reader(sample, data):
    content = sample[1]
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        patch = st.binary(max_size=4) | st.text('{}[]",:;\n\r\\e-.09', max_size=4).map(str.encode)
        content = (
            content[:start] + data.draw(patch) + content[start + data.draw(st.integers(0, 9)) :]
        )
    survives(content)


@settings(max_examples=300)
@given(
    st.sampled_from(JSON_FILES), values | st.sampled_from([1e308, "1e999", "9" * 5000]), st.data()
)
def test_no_value_of_the_wrong_kind_crashes_a_reader(file, wrong, data):
    records = [record.value for record in json_values.read_json_values(io.StringIO(file.decode()))]
    inner = records[-1]
    while True:
        key = data.draw(st.sampled_from(list(inner) if type(inner) is dict else range(len(inner))))
        if not (type(inner[key]) in (dict, list) and inner[key] and data.draw(st.integers(0, 5))):
            break
        inner = inner[key]
    inner[key] = wrong
    survives(lines(*records))
