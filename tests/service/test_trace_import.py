import gzip
import json
from uuid import uuid4

import pytest

from tests.support import trace_files as samples
from tests.support.trace_files import FILES, LANGFUSE, PLAIN, TRACE_ID, lines


class Project:
    def __init__(self, ratchet):
        self.ratchet, self.name = ratchet, f"files-{uuid4().hex[:8]}"
        self.path = f"/api/projects/{ratchet.post('/api/projects', {'name': self.name})['id']}"

    def upload(self, content, **hints):
        files = {"file": ("export", content)}
        return self.ratchet.api.post(f"{self.path}/traces/import", files=files, data=hints)

    def traces(self):
        return self.ratchet.get(f"{self.path}/traces", limit=1000)["items"]

    def command(self, *arguments):
        return self.ratchet.run("traces", *arguments, "--project", self.name)


@pytest.fixture
def project(ratchet):
    return Project(ratchet)


def counts(reply):
    return reply["stored"], reply["known"], reply["rejected"]


@pytest.mark.parametrize(("name", "file"), FILES, ids=[name for name, _ in FILES])
def test_every_format_gives_the_same_figures_and_is_stored_once(project, name, file):
    first, second = project.upload(file).json(), project.upload(file).json()
    assert (first["format"], counts(first), counts(second)) == (name, (1, 0, 0), (0, 1, 0))
    [trace] = project.traces()
    assert (trace["trace_id"], trace["name"], trace["complete"]) == (TRACE_ID, "answer", True)
    assert (trace["latency_ms"], trace["cost_usd"]) == (1500, 0.25)
    assert trace["started_at"] == "2026-03-04T10:00:00+00:00"


def test_the_reply_gives_the_reasons_for_spans_and_for_scores(project):
    scores = [
        {"traceId": TRACE_ID, "name": "helpful", "dataType": "NUMERIC", "value": 0},
        {"traceId": TRACE_ID, "name": "tone", "dataType": "CATEGORICAL", "value": 1},
    ]
    good = samples.LANGFUSE | {"name": "a\0b"}
    content = lines(good | {"id": "x" * 300}, good | {"endTime": "later"}, good, *scores) + "{"
    reply = project.upload(content).json()
    assert (counts(reply), counts(reply["scores"])) == ((1, 0, 3), (1, 0, 1))
    assert reply["reasons"][0] == {
        "reason": "its `endTime` is not a date and time",
        "count": 1,
        "example": "line 2: later",
    }
    assert [(trace["name"], trace["scores"]) for trace in project.traces()] == [
        ("a\ufffdb", {"helpful": 0})
    ]


def test_a_patch_that_comes_in_a_later_file_finishes_its_run(project):
    project.upload(lines(samples.POST))
    assert project.traces()[0]["running"]
    project.upload(lines(samples.PATCH))
    assert [(trace["status"], trace["latency_ms"]) for trace in project.traces()] == [("ok", 1500)]


def test_a_table_of_scores_scores_the_traces_that_it_names(project):
    project.upload(samples.protobuf())
    reply = project.upload(f"trace_id;quality_score\n{TRACE_ID};0,5\n").json()
    assert (counts(reply), counts(reply["scores"])) == ((0, 0, 0), (1, 0, 0))
    [trace] = project.traces()
    assert (trace["span_count"], trace["scores"]) == (1, {"quality_score": 0.5})


def test_a_corrected_table_corrects_its_runs(project):
    content = "run_id,time,status\na,2026-03-04 11:00,ok\n"
    project.upload(content)
    assert counts(project.upload(content, time_zone="Europe/Berlin").json()) == (1, 0, 0)
    assert [trace["started_at"] for trace in project.traces()] == ["2026-03-04T10:00:00+00:00"]


def test_a_full_budget_stops_the_command_with_its_cause(ratchet, project, tmp_path):
    project.upload(lines(PLAIN))
    ratchet.post(f"{project.path}/evidence", {"budget_bytes": 1})
    (tmp_path / "runs").write_text(lines(PLAIN | {"run_id": "more"}))
    refused = project.command("import", tmp_path / "runs")
    assert (refused.returncode, "reached its storage budget" in refused.stderr) == (1, True)
    assert "`ratchet traces budget 1GiB --project" in " ".join(refused.stderr.split())
    raised = json.loads(project.command("budget", "1.5GiB", "--json").stdout)
    assert (raised["budget_bytes"], raised["state"]) == (3 * 2**29, "ok")


def test_a_number_in_quotes_in_a_langfuse_score_column_is_counted(project):
    row = LANGFUSE | {"helpful": [1, "0.2"], "toolCallNames": ["search"]}
    scores = project.upload(lines(row)).json()["scores"]
    assert (counts(scores), "in quotes" in scores["reasons"][0]["reason"]) == ((1, 0, 1), True)
    assert project.traces()[0]["scores"] == {"helpful": 1}


def test_an_ambiguous_file_is_refused_until_a_hint_settles_it(project):
    content = "time,latency\n04/03/2026 11:00,2\n"
    refusal = project.upload(content)
    assert (refusal.status_code, project.traces()) == (422, [])
    assert "the day or the month first" in refusal.json()["message"]
    assert project.upload(content, time_zone="../Mars").json()["errors"].keys() == {"time_zone"}
    project.upload(content, date_order="day_first", latency_unit="s", time_zone="Europe/Berlin")
    [trace] = project.traces()
    assert (trace["started_at"], trace["latency_ms"]) == ("2026-03-04T10:00:00+00:00", 2000)


def test_an_upload_that_unpacks_past_the_limit_is_too_large(project):
    assert project.upload(gzip.compress(bytes(65 * 2**20), 1)).status_code == 413


def test_the_command_sends_batches_with_the_result_of_one_upload(ratchet, project, tmp_path):
    runs = [PLAIN | {"run_id": f"run-{n}", "input": "é" * 100_000, "score": n} for n in range(30)]
    file = tmp_path / "runs.jsonl"
    file.write_text(lines(*runs[:20]) + "{oops\n" + lines(*runs[20:], runs[0]))
    other = Project(ratchet)
    uploaded = other.upload(file.read_bytes()).json()
    imported = json.loads(project.command("import", file, "--json").stdout)
    assert imported.pop("project_id") in project.path
    assert (imported, counts(imported)) == (uploaded, (30, 1, 1))
    assert project.traces() == other.traces()
    audit = ratchet.get("/api/audit", limit=3)["items"]
    assert [entry["subjects"]["project_id"] in project.path for entry in audit].count(True) == 2


def test_listing_showing_and_deleting(project):
    project.upload(lines(PLAIN | {"run_id": "a/b?", "input": "\x1b[31m[bold]hi", "error": "Boom"}))
    assert project.command("list").stdout.splitlines()[1].split()[3:] == [
        *("error", "1.50", "s", "$0.250000", "1", "answer")
    ]
    assert "input: \ufffd[31m[bold]hi" in project.command("show", "a/b?").stdout
    unconfirmed = project.command("delete", "--before", "2026-04-01")
    assert (unconfirmed.returncode, len(project.traces())) == (1, 1)
    assert "Deleted 1 trace" in project.command("delete", "--before", "2026-04-01", "--yes").stdout
    assert project.traces() == []


def test_the_command_does_not_guess_among_projects(ratchet, project):
    Project(ratchet)
    assert "--project" in ratchet.refusal("traces", "list")
