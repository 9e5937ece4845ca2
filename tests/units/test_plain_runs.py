import gzip
from operator import attrgetter

import pytest

from app.core.errors import InvalidInput
from tests.support.trace_files import START, lines, read

HEADER = "trace_id,timestamp,input,latency_ms,cost_usd,tokens,status,score\n"
FIRST = 'a,2026-03-04T10:00:00Z,"Où, là?",1234.5,0.0125,1500,ok,0.9\n'
SECOND = "b,2026-03-25T10:00:00Z,007,880,,,error,0\n"
CLEAN = HEADER + FIRST + SECOND
GERMAN = (
    "sep=;\nTrace ID;Timestamp;Input;Latency (ms);Cost ($);Tokens;Status;Score;\n"
    "a;04.03.2026 10:00;Où, là?;1.234,5;0,0125;1.500;OK;0,9;\n"
    "b;25.03.2026 10:00;007;880;n/a;#DIV/0!;Failed;0;\n"
)


def figures(content, **hints):
    names = "trace_id start_ns input latency_ms cost_usd tokens status scores"
    return [attrgetter(*names.split())(run) for run in read(content, **hints)[0]]


def dated(first, second):
    return CLEAN.replace("2026-03-04T10:00:00Z", first).replace("2026-03-25T10:00:00Z", second)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
        "Runs, March\nExported,2026-04-01\n\n" + CLEAN,
        HEADER + FIRST + HEADER + SECOND + "Total,,,2114.5,,,,\n",
        CLEAN.replace(
            HEADER, "RunId,Started At,Prompt,duration_in_ms,Cost,total_tokens,State,Score\n"
        ),
        CLEAN.replace("1234.5", '"1,234.5"')
        .replace("1500", '"1,500"')
        .replace("0.0125", "$0.0125"),
        CLEAN.replace("latency_ms", "latency")
        .replace("1234.5", "1.2345 s")
        .replace("880", "880ms"),
        CLEAN.replace("latency_ms", "took")
        .replace("1234.5", "0:00:01.2345")
        .replace("880", ".88s"),
        dated("3/4/2026 10:00 AM", "3/25/2026 10:00 AM"),
        dated("04/03/26 10:00", "25/03/26 10:00"),
        dated("2026/03/04 10:00", "25 Mar 2026 15:30 +05:30"),
        dated("Wed Mar 04 2026 11:00:00 GMT+0100 (CET)", "2026-03-25 10:00:00 UTC"),
        dated(str(START * 1000), "46106.4166666667"),
        dated("2026-03-04,10:00", "2026-03-25,10:00").replace("timestamp", "date,time"),
        dated("2026年3月4日 10:00", "2026-03-25 11:00:00 +0100 CET"),
        CLEAN.replace("latency_ms", "Time taken (ms)").replace("tokens", "tokens_used"),
    ],
    ids=range(21),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert figures(content) == [
        ("a", START * 10**9, "Où, là?", 1234.5, 0.0125, 1500, "ok", {"score": 0.9}),
        ("b", (START + 21 * 86400) * 10**9, "007", 880, None, None, "error", {"score": 0}),
    ]


@pytest.mark.parametrize(
    ("content", "cause", "hints", "latency"),
    [
        (
            "time,latency_s\n04/03/2026 10:00,2\n",
            "day or the month",
            {"date_order": "day_first"},
            2,
        ),
        (f"time,latency\n{START},2\n", "seconds or in milliseconds", {"latency_unit": "s"}, 2),
        (f"time;latency_s\n{START};2,500\n", "between thousands", {"decimal_mark": "comma"}, 2.5),
        (f"time;latency_s\n{START};2.500\n", "between thousands", {"decimal_mark": "point"}, 2.5),
    ],
)
def test_what_is_ambiguous_is_asked_and_not_guessed(content, cause, hints, latency):
    with pytest.raises(InvalidInput, match=f"{cause}.*line 2"):
        read(content)
    [run], _ = read(content, **hints)
    assert (run.start_ns, run.latency_ms) == (START * 10**9, latency * 1000)


def test_a_time_without_a_zone_is_utc_unless_one_is_given():
    content = "time,status\n2026-03-04 11:00,ok\n"
    assert read(content)[1].notes == ["Times without a zone were read as UTC."]
    [run], report = read(content, time_zone="Europe/Berlin")
    assert (run.start_ns, report.notes) == (START * 10**9, [])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (FIRST.replace("1234.5", "about 3"), "`latency_ms` is not a number"),
        (FIRST.replace("1234.5", "-3"), "is negative"),
        (FIRST.replace("0.0125", "€3"), "`cost_usd` is not a number"),
        (FIRST.replace("2026-03-04T10:00:00Z", "March 2026"), "lacks the day"),
        (FIRST.replace("2026-03-04T10:00:00Z", "4. März 2026"), "dates like 2026-03-25"),
        (FIRST.replace("T10:00:00Z", " 10:00 CST"), "names the zone CST"),
        (FIRST.replace("2026-03-04T10:00:00Z", "1.77262E+12"), "rounded by a spreadsheet"),
        (FIRST.replace("2026-03-04T10:00:00Z", ""), "no start time"),
        (FIRST.replace('"', ""), "has 9 cells"),
        (FIRST.replace('?"', "?"), "quote that is not closed"),
        (SECOND.replace("007", "other"), "that of an earlier, different row"),
    ],
)
def test_a_bad_row_costs_only_itself(row, reason):
    runs, report = read(HEADER + SECOND + row + "c,2026-03-26,x\n" + FIRST.replace("a,", "d,"))
    assert [run.trace_id for run in runs] == ["b", "c", "d"]
    [rejection] = report.reasons
    assert reason in rejection.reason
    assert (rejection.count, rejection.example[:6]) == (1, "line 3")


def test_what_is_missing_or_foreign_stays_unknown():
    row = {"id": "a", "latency_ms": None, "Cost (€)": 3, "status": "odd", "score": "0.9", "n": 5}
    [run], report = read(lines(row))
    assert (run.latency_ms, run.cost_usd, run.status, run.scores) == (None, None, "unset", {})
    assert (run.running, run.attributes["n"], len(report.notes)) == (False, 5, 3)


def test_a_word_for_nothing_is_no_id_parent_or_label():
    header = "trace_id,span_id,parent_id,latency_ms,environment,revision\n"
    runs, _ = read(header + "#12,a,NULL,1,n/a,-\nNULL,,,2,None,#N/A\nNULL,,,3,,\n")
    assert (runs[0].trace_id, len({run.trace_id for run in runs})) == ("#12", 3)
    assert {(run.parent_id, run.environment, run.revision) for run in runs} == {(None, None, None)}


def test_runs_without_ids_keep_apart_and_get_the_same_ids_again():
    content = "input,latency_ms\nhi,5\nhi,5\nho,5\n"
    ids = [run.trace_id for run in read(content)[0]]
    assert len(set(ids)) == 3
    assert ids == [run.trace_id for run in read(content.replace(",", ";"))[0]]


def test_only_the_first_row_with_an_id_counts_however_often_another_comes():
    runs, report = read("run_id,status\na,ok\na,error\na,error\na,ok\n")
    assert ([run.status for run in runs], report.rejected) == (["ok", "ok"], 2)


def test_row_numbers_of_two_files_do_not_collide():
    monday, tuesday = (read(f"id,date,status\n1,2026-03-0{day},ok\n")[0][0] for day in (2, 3))
    assert monday.trace_id != tuesday.trace_id


@pytest.mark.parametrize(
    ("column", "cell", "status", "error"),
    [
        ("error", "Timeout", "error", "Timeout"),
        ("error", "FALSE", "ok", None),
        ("error", "", "unset", None),
        ("success", "no", "error", None),
        ("status_code", "200", "ok", None),
        ("status_code", "503", "error", None),
    ],
)
def test_the_usual_ways_to_say_how_a_run_ended(column, cell, status, error):
    [run], _ = read(f"id,{column}\na,{cell}\n")
    assert (run.status, run.error) == (status, error)
