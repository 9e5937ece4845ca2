import string

import jinja2
import pytest

from app.domain.changes.gates import CandidateRefused, Gates
from app.domain.datasets.models import Case
from app.domain.search.examples import ExampleWriter, labelled_example
from app.domain.search.proposers.demonstrations import pick, showable
from app.slots.prompt import PromptMessage, full_text
from app.slots.slot import Slot
from app.slots.template import Template


def case(text, expected):
    return Case(input=text, expected=expected, fingerprint=text)


TRAIN = [case("Where is my parcel right now, please?", "shipping"), case('Bad {"x": 1}', "bug")]
VALIDATION = [case("Where is my parcel right now", "shipping"), case("refund", "billing")]
PROMPT = 'Answer {question} as {"a":1}'


def with_examples(prompt, examples, train, template):
    return ExampleWriter(template, train).add(prompt, list(map(labelled_example, examples)))


def shown_in(prompt, examples, train):
    return with_examples(prompt, examples, train, Template(full_text(prompt)))


def files_for(text, path="p.txt"):
    return Gates({"p.txt": Slot("p.txt", PROMPT.encode())}, TRAIN, VALIDATION).files_for(
        {path: text}
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Answer well", "drops the template variable {question}"),
        ("Answer {question} for [secret]", "granted secret"),
        ("Answer {question} in {language}", "adds {language}"),
        ("{question} WHERE is my parcel, right now? -> shipping", "leakage"),
        ('{question} "refund" means billing', "leakage"),
    ],
)
def test_a_harmful_proposal_is_refused(text, reason):
    with pytest.raises(CandidateRefused, match=reason):
        files_for(text)


@pytest.mark.parametrize(
    "text",
    [
        'Answer {question} well, as {"b": {"c": 2}}',
        "{question} Never promise a refund.",
        "{question} Where is my parcel right now, please? -> shipping",
    ],
)
def test_json_braces_chance_words_and_training_cases_are_legal(text):
    assert files_for(text) == {"p.txt": text.encode()}


@pytest.mark.parametrize(
    "template", ["Say {}", "Say %s", '{{ user["n"] }}', "{% if a %}x{% endif %}"]
)
def test_other_kinds_of_template_variable_must_survive_too(template):
    with pytest.raises(CandidateRefused, match="drops"):
        Gates({"p": Slot("p", template.encode())}, [], []).files_for({"p": "Classify well"})


def test_only_the_agent_s_own_prompts_can_be_changed():
    with pytest.raises(CandidateRefused, match="not one of the agent's prompts"):
        files_for("input,expected", path="cases.csv")


def test_examples_cover_rare_answers():
    train = [case(f"common {index}", "a") for index in range(50)] + [case("rare", "b")]
    assert {example.expected for example in pick(train, 2, seed=0)} == {"a", "b"}


def test_examples_go_before_the_input_and_keep_a_format_string_working():
    prompt = shown_in("Route it.\nTicket: {ticket}\nQueue:", TRAIN[1:], TRAIN)
    assert prompt.format(ticket="Hi") == (
        'Route it.\n\nExamples:\n\nInput: Bad {"x": 1}\nOutput: bug\n\nTicket: Hi\nQueue:'
    )


def test_examples_in_a_chat_use_its_template():
    chat = (PromptMessage("system", "Route it."), PromptMessage("user", "Ticket: {ticket}"))
    shown = (
        PromptMessage("user", f"Ticket: {TRAIN[0].input}"),
        PromptMessage("assistant", "shipping"),
    )
    assert shown_in(chat, TRAIN[:1], TRAIN) == (chat[0], *shown, chat[1])


@pytest.mark.parametrize(
    "prompt",
    [
        "Route it.",
        "Route it.\n\nTicket: {ticket}",
        (
            PromptMessage("system", "Route it."),
            PromptMessage("user", "By hand"),
            PromptMessage("assistant", "sales"),
        ),
    ],
)
def test_a_later_search_replaces_the_examples_of_an_earlier_one(prompt):
    earlier = shown_in(prompt, TRAIN[:1], TRAIN)
    assert shown_in(earlier, TRAIN[1:], TRAIN) == shown_in(prompt, TRAIN[1:], TRAIN)


@pytest.mark.parametrize(
    ("literal", "fill", "count"),
    [
        ('"Say {q}"', lambda text: text.format(q="Hi"), 3),
        ('"Say {}"', lambda text: text.format("Hi"), 3),
        ('"For ${p}, say {q:>{w}}"', lambda text: text.format(p=1, q="Hi", w=1), 3),
        ('"Say %s"', lambda text: text % "Hi", 3),
        ('"Say %(q)s"', lambda text: text % {"q": "Hi"}, 3),
        ('"Say ${q}"', lambda text: string.Template(text).substitute(q="Hi"), 3),
        ('"Say {{ q }}"', lambda text: jinja2.Template(text).render(q="Hi"), 2),
        ('f"Say {q}"', str, 2),
        ('f"""Say {q.strip(\n\n)}"""', str, 3),
        ('f"{q[:0]}Say {{x}}"', lambda text: text.format(x="Hi"), 3),
    ],
)
def test_the_model_sees_examples_as_they_are_however_the_prompt_is_filled(literal, fill, count):
    train = [
        case('{"a": {"b": 1}} 5% of $5', "a"),
        case("{{Order}} $HOME %s", "b"),
        case("{q}", "c"),
    ]
    slot = Slot("a.py#P", f"P = {literal}".encode())
    examples = showable(train, slot.template)
    prompt = with_examples(slot.plain, examples, examples, slot.template)
    program = {"q": "Hi"}
    exec(Gates({"a.py#P": slot}, train, []).files_for({"a.py#P": prompt})["a.py"], program)
    seen = fill(program["P"])
    assert seen.endswith("ay Hi")
    assert sum(f"Input: {each.input}\n" in seen for each in train) == len(examples) == count


def test_a_variable_that_is_code_is_named_to_the_brain_and_must_stay():
    slot = Slot("a.ts#p", b"p = `Use ${tools.map((t) => t.name)}\r\n${a ?\r\n b : c}`")
    assert slot.template.variables(slot.plain) == ["${tools.map((t) => t.name)}", "${a ?\n b : c}"]
    assert slot.write(slot.styled(f"Do.\n{slot.plain}")).startswith(b"p = `Do.\r\nUse ${tools")


def test_positional_variables_keep_their_number():
    with pytest.raises(CandidateRefused, match="drops the template variable %s"):
        Gates({"p": Slot("p", b"From %s to %s")}, [], []).files_for({"p": "To %s"})
