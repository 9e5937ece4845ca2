import json
import textwrap

import pytest
from hypothesis import given, strategies as st

from app.core.errors import InvalidInput
from app.slots.prompt import PromptMessage, with_instruction
from app.slots.slot import Slot

MESSAGES = [
    {"role": "system", "content": "Route it.", "name": "x"},
    {"role": "user", "content": "{ticket}"},
]
YAML = """\
# The router's prompt
- role: system  # keep short
  content: |  # in English
    Route it.

# The template
- content: '{ticket}'  # filled by the app
  role: user
"""
CHAT_FILES = [
    ("p.json", json.dumps(MESSAGES)),
    ("p.json", json.dumps(MESSAGES, indent="\t") + "\n"),
    ("p.json", "\ufeff" + json.dumps(MESSAGES, indent=2).replace("\n", "\r\n")),
    ("p.yaml", YAML),
    ("p.yaml", YAML.replace("\n", "\r\n")),
    ("p.yml", "---\n  - role: system\n    content: Route it."),
    ("p.yml", "-\n  role: system\n  content: &text Route it.\n"),
    ("p.yml", "[{role: system, content: Route it.}]\n"),
    ("p.yaml#chat", "model: x\nchat:\n" + textwrap.indent(YAML, "  ") + "after: 1\n"),
    ("p.yaml#chat", "chat:\n" + YAML + "after: 1\n"),
    ("p.json#a.chat", json.dumps({"a": {"chat": MESSAGES, "z": [1]}}, indent=1)),
]
texts = st.text(st.characters(exclude_categories=["Cs"]))
EXAMPLE = (PromptMessage("user", "Hi"), PromptMessage("assistant", "sales"))


@given(st.sampled_from(CHAT_FILES), texts, texts, texts)
def test_any_chat_reads_back_equal(file, instruction, question, answer):
    path, source = file
    slot = Slot(path, source.encode())
    first, *rest = with_instruction(slot.prompt, instruction)
    chat = (first, PromptMessage("user", question), PromptMessage("assistant", answer), *rest)
    assert Slot(path, slot.write(chat)).prompt == chat


@pytest.mark.parametrize(("path", "source"), [*CHAT_FILES, ("p.txt", "One\r\nTwo\r\n\r\n")])
def test_writing_the_same_prompt_gives_the_same_bytes(path, source):
    slot = Slot(path, source.encode())
    assert slot.write(slot.prompt) == source.encode()


def test_a_yaml_file_keeps_its_comments_and_layout():
    slot = Slot("p.yaml", YAML.encode())
    system, template = with_instruction(slot.prompt, "Be exact.")
    assert slot.write((system, *EXAMPLE, template)).decode() == YAML.replace(
        "|  # in English\n    Route it.\n",
        "|-  # in English\n    Be exact.\n"
        '- role: user\n  content: "Hi"\n- role: assistant\n  content: "sales"\n',
    )


def test_new_json_messages_follow_the_file_s_indentation():
    slot = Slot("p.json", json.dumps(MESSAGES, indent=4).encode())
    added = [{"role": message.role, "content": message.content} for message in EXAMPLE]
    assert slot.write((*slot.prompt, *EXAMPLE)).decode() == json.dumps(MESSAGES + added, indent=4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_keeps_its_encoding_and_line_ends(encoding):
    slot = Slot("p.txt", "Réponds.\r\n".encode(encoding))
    assert slot.plain == "Réponds."
    assert slot.write(slot.styled("Réponds\nvite.")) == "Réponds\r\nvite.\r\n".encode(encoding)


def test_template_variables_are_found_and_json_braces_are_not():
    text = 'Answer {question} as {"a":1} or {} for {{ user }}, ${tone}, %(lang)s, {n:>3}, at $5'
    found = Slot("p.txt", text.encode()).template.variables(text)
    assert set(found) == {"{question}", "{{ user }}", "${tone}", "%(lang)s", "{n:>3}"}


@pytest.mark.parametrize(
    ("path", "source", "cause"),
    [
        ("p.json", "{", "not valid JSON"),
        ("p.json", '{"system": "x"}', "Name a key, as in p.json#system"),
        ("p.toml#a.c", "[a]\nb = 'x'", "no key a.c"),
        ("p.yaml#a", "a: 3", "list of messages"),
        ("p.yaml", "- role: user", "message 1 needs"),
        ("agent.py", "PROMPT = 'x'", "such as agent.py#PROMPT"),
        ("agent.ts#promt", "const a = 'long text', prompt = 'x'", "such as agent.ts#prompt"),
        ("agent.py#PROMPT", "PROMPT = (", "syntax error in line 1"),
    ],
)
def test_a_file_that_is_no_prompt_is_refused(path, source, cause):
    with pytest.raises(InvalidInput, match=cause):
        Slot(path, source.encode())
