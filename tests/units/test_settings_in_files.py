import pytest

from app.core.errors import InvalidInput
from app.slots.setting import with_setting

PYTHON = """\
MODEL: str = 'big'  # model="big"
def route(text, retries=3):
    return call(model=MODEL, temperature=-0.5, options={"stream": True, "stop": None})
triage = Agent(model="big")
billing = Agent(model="big")
"""
SCRIPT = """\
export const model = "big" as const;
const reply = await generate({ maxTokens: 500, "stream": true, system: `a${b}` });
"""
YAML = "# model: big\r\nllm:\r\n  model: big  # ours\r\n  heat: 0.7\r\nall: [1, 2]\r\n"
TOML = '# n = 1\nn = 1\n[llm]\nmodel = "big"\nn = 1\nmore = { on = true }\n'


@pytest.mark.parametrize(
    ("address", "source", "value", "old", "new"),
    [
        ("a.py#MODEL", PYTHON, "small", "'big'", "'small'"),
        ("a.py#retries", PYTHON, 1, "retries=3", "retries=1"),
        ("a.py#call.temperature", PYTHON, 0, "-0.5", "0"),
        ("a.py#stream", PYTHON, False, "True", "False"),
        ("a.py#stop", PYTHON, 'a"\n', "None", '"a\\"\\n"'),
        (
            "a.py#billing.model",
            PYTHON,
            "s",
            'billing = Agent(model="big',
            'billing = Agent(model="s',
        ),
        ("a.py#model@1", PYTHON, "s", 'triage = Agent(model="big', 'triage = Agent(model="s'),
        ("a.ts#model", SCRIPT, "small", "big", "small"),
        ("a.ts#generate.maxTokens", SCRIPT, 50, "500", "50"),
        ("a.mjs#stream", SCRIPT, False, "true", "false"),
        ("c.yaml#llm.model", YAML, "small", "big  #", "small  #"),
        ("c.yaml#llm.model", YAML, "no", "big  #", "'no'  #"),
        ("c.yaml#llm.heat", YAML, 1e-5, "0.7", "1.0e-05"),
        ("c.yaml#all.1", YAML, True, "2]", "true]"),
        ("c.toml#llm.n", TOML, 2, '"\nn = 1', '"\nn = 2'),
        ("c.toml#llm.model", TOML, "small", "big", "small"),
        ("c.toml#llm.more.on", TOML, False, "true", "false"),
        ("c.json#a.n", '{"n": 1, "a": {"n":  1}}', True, " 1}", " true}"),
    ],
    ids=lambda value: value if "#" in str(value)[:8] and "\n" not in value else "",
)
def test_a_swap_changes_its_value_and_nothing_else(address, source, value, old, new):
    assert source.count(old) == 1
    assert with_setting(address, source.encode(), value) == source.replace(old, new).encode()


@pytest.mark.parametrize(
    ("address", "source", "reason"),
    [
        ("a.py#model", PYTHON, r"triage.Agent.model \(line 4\), billing.Agent.model"),
        ("a.py#call.model", PYTHON, "in line 3 it is computed"),
        ("a.py#heat", PYTHON, "nothing in the file is named heat"),
        ("a.py#model@3", PYTHON, "from 1 to 2"),
        ("a.ts#system", SCRIPT, "computed"),
        ("c.yaml#llm", YAML, "no single value"),
        ("c.yaml#llm.name", YAML, "no key llm.name"),
        ("c.yaml#b", "a: &x 1\nb: *x\n", "alias"),
        ("c.json#a", "{", "not valid JSON"),
        ("model.txt", "big", "a file and a name"),
    ],
    ids=lambda value: value if "#" in value[:8] and "\n" not in value else "",
)
def test_an_address_that_names_no_single_literal_is_explained(address, source, reason):
    with pytest.raises(InvalidInput, match=reason):
        with_setting(address, source.encode(), 7)
