"""Detecting agents again and again, and what a person changes between."""

import psycopg
import pytest

from app.domain.agents.matching import Marks
from app.migrations.upgrade import upgrade
from tests.support.projects import PROMPT, commit_all, fruit_project, git, write_files

HEAD = "from agents import Agent\n"
SALES = "sales = Agent(name='Sales', model='m-1', instructions='Sell the plans.')\n"
REFUNDS = "refunds = Agent(name='Refunds', instructions='Refund small orders.')\n"


class Project:
    def __init__(self, ratchet, folder):
        self.ratchet, self.folder = ratchet, write_files(folder, {"a.py": HEAD + SALES + REFUNDS})
        self.route = f"/api/projects/{ratchet.post('/api/projects', {'path': str(folder)})['id']}"

    def detect(self, files=None, **query):
        """The folder is not in git, so each scan takes a snapshot."""
        write_files(self.folder, files or {})
        task = self.ratchet.finish(self.ratchet.post(f"{self.route}/detect"))
        assert task["state"] == "succeeded", task["error"]
        listed = self.ratchet.get(f"{self.route}/agents", **query)["items"]
        return {agent["name"]: agent for agent in listed}


@pytest.fixture
def project(ratchet, folder):
    return Project(ratchet, folder)


def ids(agents):
    return {name: agent["id"] for name, agent in agents.items()}


def test_ids_outlast_moved_lines_moved_files_and_new_names(project):
    first = project.detect()
    moved = project.detect({"a.py": f"{HEAD}\n\n{REFUNDS}{SALES}"})
    assert ids(moved) == ids(first)
    assert (moved["Sales"]["line"], moved["Sales"]["prompts"]) == (
        5,
        [{"path": "a.py", "line": 5, "slot": "a.py#sales.instructions"}],
    )
    renamed = project.detect(
        {"a.py": HEAD + SALES.replace("'Sales'", "'Shop'"), "b.py": HEAD + REFUNDS}
    )
    assert ids(renamed) == {"Shop": first["Sales"]["id"], "Refunds": first["Refunds"]["id"]}
    assert renamed["Refunds"]["owned_paths"] == ["b.py"]


def test_a_namesake_takes_neither_the_id_nor_the_name(project):
    unnamed = "bot = Agent(instructions='{}')\n"
    first = project.detect({"a.py": HEAD + unnamed.format("Sell the plans.")})
    second = project.detect(
        {"a.py": HEAD + unnamed.format("Be new.") + unnamed.format("Sell the plans.")}
    )
    assert len(second) == 2
    assert (second["bot"]["id"], second["bot"]["line"]) == (first["bot"]["id"], 3)


def test_an_agent_that_vanishes_keeps_its_id_for_its_return(project):
    first = project.detect()
    assert list(project.detect({"a.py": HEAD + SALES})) == ["Sales"]
    assert not project.detect(inactive=True)["Refunds"]["active"]
    assert ids(project.detect({"a.py": HEAD + SALES + REFUNDS})) == ids(first)


def test_edits_and_exclusions_outlast_a_rescan_until_they_are_taken_back(ratchet, project):
    first = project.detect()
    sales, refunds = (f"/api/agents/{first[name]['id']}" for name in ("Sales", "Refunds"))
    changes = {
        "name": "Mine",
        "model": "m-9",
        "prompts": ["./p.yaml#b"],
        "selector": {"service": "s"},
    }
    ratchet.post(f"{sales}/edit", changes)
    ratchet.post(f"{refunds}/exclude")
    code = f"{HEAD}\n{SALES.replace('m-1', 'm-2')}{REFUNDS}"
    ((name, agent),) = project.detect({"a.py": code, "p.yaml": "a: x\nb: y"}).items()
    assert (name, agent["model"], agent["line"], agent["selector_confirmed"]) == (
        "Mine",
        "m-9",
        3,
        True,
    )
    assert agent["prompts"] == [{"path": "p.yaml", "line": 2, "slot": "p.yaml#b"}]
    assert agent["owned_paths"] == ["a.py", "p.yaml"]
    assert ratchet.api.post(f"{refunds}/go", json={"goal": "quality"}).status_code == 409

    agent = ratchet.post(f"{sales}/edit", {"reset": ["name", "model", "prompts"]})
    assert (agent["name"], agent["model"], agent["owned_paths"]) == ("Sales", "m-2", ["a.py"])
    assert agent["edited"] == ["selector"]
    assert ratchet.post(f"{refunds}/include")["active"]


def test_ratchet_toml_can_use_a_name_that_a_person_gave(ratchet, project):
    sales = project.detect()["Sales"]["id"]
    ratchet.post(f"/api/agents/{sales}/edit", {"name": "Mine"})
    agents = project.detect({"ratchet.toml": '[agents.Mine]\nrun = "make"\nprompts = ["a.py"]'})
    assert sorted(agents) == ["Mine", "Refunds"]
    assert (agents["Mine"]["id"], agents["Mine"]["config"]["run"]) == (sales, "make")
    assert [prompt["slot"] for prompt in agents["Mine"]["prompts"]] == ["a.py#sales.instructions"]


def test_a_declared_agent_keeps_its_id_under_a_new_name(project):
    table = '[agents.{}]\nprompts = ["p.txt"]'
    first = project.detect({"ratchet.toml": table.format("one"), "p.txt": "Help."})
    assert project.detect({"ratchet.toml": table.format("two")})["two"]["id"] == first["one"]["id"]


def test_a_repository_within_the_project_is_listed_as_skipped(ratchet, project):
    commit_all(write_files(project.folder / "inner", {"b.py": HEAD + SALES}))
    task = ratchet.finish(ratchet.post(f"{project.route}/detect"))
    assert [each["path"] for each in task["result"]["skipped"]] == ["inner"]


def test_an_agent_added_by_hand_stays_and_is_joined_by_its_code(ratchet, project):
    by_hand = [
        ratchet.post(f"{project.route}/agents", {"name": name, "selector": {"service": "shop"}})
        for name in ("Sales", "refunds_agent", "Elsewhere")
    ]
    agents = project.detect()
    assert [agents[agent["name"]]["id"] for agent in by_hand] == [agent["id"] for agent in by_hand]
    assert (agents["Sales"]["path"], agents["Sales"]["selector"]) == ("a.py", {"service": "shop"})
    assert ratchet.api.post(f"{project.route}/agents", json={"name": "Sales"}).status_code == 409
    assert len(agents) == 3


@pytest.mark.parametrize(
    "change",
    [
        {"owned_paths": ["a/../../x"]},
        {"prompts": ["/etc/passwd"]},
        {"name": " "},
        {"reset": ["id"]},
    ],
)
def test_a_bad_edit_is_refused_by_field(ratchet, project, change):
    response = ratchet.api.post(f"{project.route}/agents", json={"name": "x", **change})
    assert response.status_code == 422
    assert next(iter(change)) in str(response.json()["errors"])


def test_an_agent_in_an_older_database_can_be_known_again(new_database):
    url = new_database()
    upgrade(url, "ratchet_0002")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "WITH project AS (INSERT INTO projects (id, created_at, name)"
            " VALUES (gen_random_uuid(), now(), 'shop') RETURNING id)"
            " INSERT INTO agents (id, created_at, project_id, name, active, framework, path, line,"
            " prompt_paths, owned_paths) SELECT id, now(), id, 'src/a.py:bot', true, 'openai',"
            " 'src/a.py', 3, '[\"p.txt\"]', '[]' FROM project"
        )
        upgrade(url)
        ((prompts, detected),) = connection.execute("SELECT prompts, detected FROM agents")
    assert prompts == detected["prompts"] == [{"path": "p.txt", "line": 1, "slot": "p.txt"}]
    assert Marks(**detected["marks"]) == Marks("bot", "src/a.py", "", None)


def test_go_rewrites_a_prompt_within_source_code_and_nothing_else(ratchet, folder):
    agent = (fruit_project(folder, commit=False) / "agent.py").read_text()
    before, after = agent.split('Path("prompt.txt").read_text()')
    config = (folder / "ratchet.toml").read_text().replace("prompt.txt", "agent.py#prompt")
    literal = f'f"""{PROMPT}Take {{len(sys.argv)}} guess."""'
    commit_all(write_files(folder, {"agent.py": before + literal + after, "ratchet.toml": config}))
    result = ratchet.go(folder)["result"]
    assert result["outcome"] == "verified"
    patch = ratchet.api.get(f"/api/improvements/{result['improvement_id']}/patch").content
    (folder.parent / "change.patch").write_bytes(patch)
    git(folder, "apply", "../change.patch")
    changed = (folder / "agent.py").read_text()
    assert changed.startswith(f'{before}f"""{PROMPT}')
    assert changed.endswith(f'Take {{len(sys.argv)}} guess."""{after}')
    assert "Output: purple" in changed


def test_the_commands_scan_detect_and_edit(ratchet, new_install, project):
    write_files(project.folder, {"bad.py": "def (", "b.py": HEAD + "Agent(name='[red]\\x1b')"})
    unstarted = new_install()
    scanned = unstarted.json("scan", project.folder)
    assert not (unstarted.home / "stack.json").exists()
    assert [each["name"] for each in scanned["agents"][0].pop("slots")][:1] == ["Sales"]
    assert scanned["agents"][0] == {
        "is_entry": True,
        "system": None,
        "name": "Sales",
        "path": "a.py",
        "line": 2,
        "framework": "openai-agents",
        "prompts": [{"path": "a.py", "line": 2, "slot": "a.py#sales.instructions"}],
        "model": "m-1",
        "tools": [],
    }
    assert scanned["skipped"] == [{"path": "bad.py", "reason": "a syntax error in line 1"}]
    table = ratchet.run("agents", "detect", project.folder).stdout
    assert ["Sales", "openai-agents", "m-1", "a.py:2", "line", "2"] in map(
        str.split, table.splitlines()
    )
    assert "[red]\ufffd" in table
    assert "bad.py: a syntax error in line 1" in table
    edited = ratchet.json(
        "agents", "edit", "Sales", "--project", project.folder, "--owns", "src", "--service", "s"
    )
    assert (edited["owned_paths"], edited["selector"]) == (["src"], {"service": "s"})
