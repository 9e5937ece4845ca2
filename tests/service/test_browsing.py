"""A scripted brain that lists, searches and reads a project's files, in a real task."""

import json

import pytest

from app.conversations.messages import ToolCall
from app.core.database import transaction
from app.domain.browsing.brain import BrowsingBrain, FileTools
from app.domain.browsing.files import ReadableFiles
from app.domain.browsing.places import excerpts, places_in_traceback
from app.domain.datasets.sources import import_dataset
from app.domain.projects.registry import add_local_project
from app.domain.projects.sources import ProjectSource, take_base
from app.domain.secrets.masking import Masker
from app.domain.tasks.budget import BudgetSpent
from tests.support.in_process import held_task, resumed, scripted_brain
from tests.support.projects import commit_all, write_files
from tests.support.scripted_model import Raw

pytestmark = pytest.mark.usefixtures("database")

ROWS = [{"input": f"Where is my parcel number {n}?", "expected": "SEALED"} for n in range(60)]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
TOOLS_PY = "".join(f"step_{n} = {n}\n" for n in range(1, 3001))
OPEN = {
    "bot.py": 'API_KEY = "a-value-in-the-code"\nPASS_TO = "granted-value-1234"\nimport tools\n',
    "shop/tools.py": TOOLS_PY,
    "config/agents.yaml": "writer:\n  role: Writes\n  goal: Answer the question\n",
    "package.json": '{"name": "shop", "description": "A shop", "scripts": {"test": "jest"}}',
    "requirements-test.txt": "pytest\n",
    "tests/test_tools.py": "def test_it():\n    assert lookup('a parcel')\n",
    "other/ratchet.toml": '[agents.other]\nrun = "python a.py"\ncases = "questions.md"\n',
}
WITHHELD = {
    ".env": "A=SEALED",
    "shop/.env.example": "A=SEALED",
    "deploy/prod.env": "A=SEALED",
    "certs/server.pem": "SEALED",
    "gcp-service-account.json": '{"id": "SEALED"}',
    ".streamlit/secrets.toml": 'a = "SEALED"',
    "other/questions.md": "SEALED",
    "never_imported.csv": "input,expected\na,SEALED\n",
    "evals/suite.yaml": "- say: SEALED\n",
    "data/qa.json": json.dumps([{"question": "a", "answer": "SEALED"}] * 2),
    "renamed.dat": JSONL,
    "tests/test_bot.py": "".join(f"check({row['input']!r}, 'SEALED')\n" for row in ROWS),
    "NOTES.md": "".join(f"| {row['input']} | SEALED |\n" for row in ROWS),
}


@pytest.fixture
def files(folder):
    write_files(folder, {"outside.py": "SEALED"})
    top = write_files(folder / "project", OPEN | WITHHELD)
    (top / "link.py").symlink_to("../outside.py")
    commit_all(folder)
    write_files(top, {"uncommitted.py": "SEALED"})
    with transaction() as session:
        project = add_local_project(session, str(top), None)
        import_dataset(session, project.id, "uploaded.jsonl", JSONL.encode())
    processes = held_task().processes
    source = ProjectSource(project, take_base(project, processes), processes)
    return ReadableFiles(source, Masker(["granted-value-1234"]))


def read(path, **more):
    return ToolCall("read_file", {"path": path, **more})


def search(text):
    return ToolCall("search_files", {"text": text})


def test_the_tools_reach_the_code_masked_and_no_cases_keys_or_links(files, folder):
    def run(call):
        return FileTools(files).run(call, 2000)

    elsewhere = ["link.py", "../outside.py", str(folder / "outside.py"), "uncommitted.py"]
    for path in [*WITHHELD, *elsewhere, "shop/../.env", ".git/config", "a\0b"]:
        assert run(read(path)).startswith("There is no such file"), path
    for path in OPEN:
        assert run(read(path)).startswith(f"{path} has "), path
    for text in ("sealed", "granted-value", "a-value-in", "--help", "\0"):
        assert run(search(text)) == "Nothing was found."
    assert run(search("api_key")) == 'bot.py:1|API_KEY = "[secret]"'
    assert run(ToolCall("list_files", {"folder": "./shop/"})) == "shop/tools.py"
    assert run(read("shop/tools.py", first_line="2999")).endswith("3000|step_3000 = 3000")
    assert len(run(read("shop/tools.py"))) < 2100
    for call in (ToolCall("rm", {}), ToolCall("read_file", "{"), read(7)):
        assert "not valid" in run(call)


@pytest.mark.parametrize(
    "traceback",
    [
        'File "/srv/release-7/shop/tools.py", line 2500, in lookup',
        json.dumps('File "C:\\app\\shop\\tools.py", line 2500, in lookup'),
        'File "/usr/lib/site-packages/shop/tools.py", line 2500, in lookup',
        "shop/tools.py:2500: KeyError",
    ],
)
def test_a_traceback_from_any_machine_leads_to_the_projects_own_lines(files, traceback):
    others = 'File "/v/site-packages/lib/bot.py", line 1\nFile "/a/tests/test_bot.py", line 1\n'
    shown = excerpts(files, places_in_traceback(files, others + traceback), 1000)
    assert shown.count("<file") == 1
    assert "\nstep_2500 = 2500\n" in shown
    assert len(shown) < 1100


def test_each_request_of_the_loop_is_charged_and_a_resume_repeats_none(files, model):
    model.usage = (100, 10)
    model.replies([search("step_7 ="), read("bot.py")], [read("shop/tools.py")], "Done")
    task = held_task(max_cost_usd=1)

    for _ in range(2):
        brain = BrowsingBrain(scripted_brain(task, model, prices="scripted=1/10"), files)
        assert brain.ask("Why?").text == "Done"
        assert brain.lines_shown["shop/tools.py", 7] == "step_7 = 7"
        task = resumed(task)

    results = [each["content"] for each in model.requests[1]["messages"] if each["role"] == "tool"]
    assert results[0] == "shop/tools.py:7|step_7 = 7"
    assert "3|import tools" in results[1]
    assert (len(model.requests), task.budget.brain_calls) == (3, 3)
    assert task.budget.cost_usd == pytest.approx(0.0006)


@pytest.mark.parametrize(("call", "requests"), [(search("import"), 9), (read("shop/tools.py"), 6)])
def test_a_brain_that_never_stops_reading_is_asked_once_more_without_tools(
    files, model, call, requests
):
    model.script = lambda _: [call] if "tools" in model.requests[-1] else "Done"

    assert BrowsingBrain(scripted_brain(held_task(), model), files).ask("Why?").text == "Done"

    (last,) = model.requests[-1]["messages"]
    assert len(model.requests) == requests
    assert call.name in last["content"]
    assert len(last["content"]) < 82_000


def test_the_limit_on_cost_ends_the_loop(files, model):
    def billed(_):
        model.usage = len(json.dumps(model.requests[-1]["messages"])) // 3, 10
        return [read("shop/tools.py")]

    model.script, task = billed, held_task(max_cost_usd=0.05)
    with pytest.raises(BudgetSpent):
        BrowsingBrain(scripted_brain(task, model, prices="scripted=1/1"), files).ask("Why?")
    assert len(model.requests) > 1
    assert task.budget.cost_usd <= 0.05


@pytest.mark.parametrize(
    "refusal",
    [
        Raw([b'{"error": {"message": "gemma does not support tools"}}'], 400),
        Raw([b'{"error": {"message": "No endpoints found that support tool use"}}'], 404),
        Raw([b'{"error": {"message": "tools param requires --jinja flag"}}'], 500),
        '<tool_call>\n{"name": "read_file", "arguments": {"path": "bot.py"}}\n</tool_call>',
    ],
)
def test_a_server_without_tools_is_offered_them_once(files, model, refusal):
    model.script = lambda _: refusal if "tools" in model.requests[-1] else "Done"
    task = held_task()

    for _ in range(2):
        brain = scripted_brain(task, model)
        assert [BrowsingBrain(brain, files).ask(text).text for text in "ab"] == ["Done", "Done"]
        task = resumed(task)

    assert ["tools" in request for request in model.requests] == [True, False, False]
    assert model.requests[-1]["messages"] == [{"role": "user", "content": "b"}]


def test_a_tiny_model_gets_no_tools(files, model):
    BrowsingBrain(scripted_brain(held_task(), model, "openai:smollm2:360m"), files).ask("Why?")
    assert ["tools" in request for request in model.requests] == [False]
