import pytest

from app.core.errors import InvalidInput
from app.scanner.config import parse_config
from app.scanner.scan import scan
from tests.support.projects import write_files

OPENAI = """\
from pathlib import Path
from openai import OpenAI

SYSTEM = (Path(__file__).parent / "prompts" / "triage.txt").read_text()
README = open("notes.txt").read()

def triage(text):
    return OpenAI().chat.completions.create(model="gpt-x", messages=[])
"""
ANTHROPIC = """\
import anthropic as sdk

class Summariser:
    async def run(self):
        return await self.client.messages.create(model=MODEL)
"""
FILES = {
    "bot/agent.py": OPENAI,
    "bot/prompts/triage.txt": "Triage.",
    "notes.txt": "",
    "sum.py": ANTHROPIC,
}


def test_sdk_calls_are_found_with_their_model_and_prompt_file(tmp_path):
    found = [
        (
            agent.name,
            agent.path,
            agent.line,
            agent.framework,
            agent.model,
            [site.path for site in agent.prompts],
        )
        for agent in scan(write_files(tmp_path, FILES)).agents
    ]
    assert found == [
        ("Summariser", "sum.py", 5, "anthropic", None, []),
        ("triage", "bot/agent.py", 8, "openai", "gpt-x", ["bot/prompts/triage.txt"]),
    ]


def test_lookalikes_are_no_agents_and_nothing_is_run(tmp_path):
    source = f"""\
# import openai, anthropic
open({str(tmp_path / "ran")!r}, "w")
from twilio.rest import Client
Client().messages.create(body="client.chat.completions.create()")
"""
    assert scan(write_files(tmp_path, {"sms.py": source})).agents == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "table",
    [
        '[agents.triage]\nrun = "make serve"',
        '[agents.router]\nrun = "python ./bot/agent.py"',
        '[agents.router]\nrun = "python -m bot"\nprompts = ["./bot/prompts/triage.txt"]',
    ],
)
def test_a_declaration_refines_the_detected_agent_and_adds_no_second(tmp_path, table):
    declared, other = scan(write_files(tmp_path, {**FILES, "ratchet.toml": table})).agents
    assert (declared.path, declared.prompts[0].path) == ("bot/agent.py", "bot/prompts/triage.txt")
    assert declared.config.run
    assert other.name == "Summariser"


def test_what_is_skipped_is_listed_with_a_reason(tmp_path):
    write_files(
        tmp_path, {"bad.py": "import openai\ndef (", "node_modules/a.py": OPENAI, "ok.py": OPENAI}
    )
    (tmp_path / "loop.py").symlink_to("loop.py")
    result = scan(tmp_path)
    assert [agent.path for agent in result.agents] == ["ok.py"]
    assert {skipped.path: skipped.reason for skipped in result.skipped} == {
        "bad.py": "a syntax error",
        "loop.py": "a link or special file",
        "node_modules": "third-party code",
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows_reads_like_a_clean_one(encoding):
    content = "[agents.café]\r\nprompts = ['prompts\\a.txt']\r\n".replace("café", '"café"')
    assert parse_config(content.encode(encoding))["café"].prompts == ["prompts/a.txt"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[agents.a]\nrun = python", "not valid TOML.*line 2"),
        ('[agent.a]\nrun = "x"', "`agent` outside of one"),
        ('[agents]\nrun = "x"', r"one \[agents.NAME\] table"),
        ('[agents.a]\nprompt = "x"', "Did you mean `prompts`"),
        ('[agents.a]\nprompts = "x"', "`prompts` must be a list"),
        ("[agents.a]\nrun = 3", "`run` must be text"),
        ('[agents.a]\nprompts = ["../x"]', "inside the project"),
        ('[agents.a]\nenv = ["KEY=1"]', "without their values"),
        ('[agents.a]\nenv = ["LOOP_KEY"]', "Ratchet's own"),
        ('[agents.a]\nmodel = "gpt-4"', "openai:NAME"),
        ("[agents.a]\ntimeout = 0", "above 0 seconds"),
    ],
)
def test_a_broken_config_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_config(content.encode())
