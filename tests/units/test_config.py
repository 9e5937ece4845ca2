import pytest

from app.config.reading import parse_config
from app.core.errors import InvalidInput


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
