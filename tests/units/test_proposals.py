import pytest

from app.domain.evaluation.models import Case
from app.domain.search.gates import Gates, Refused
from app.domain.search.proposers.demonstrations import pick, with_examples
from app.scanner.slots.prompt import Message
from app.scanner.slots.slot import Slot


def case(text, expected):
    return Case(input=text, expected=expected, fingerprint=text)


TRAIN = [case("Where is my parcel right now, please?", "shipping"), case('Bad {"x": 1}', "bug")]
VALIDATION = [case("Where is my parcel right now", "shipping"), case("refund", "billing")]
PROMPT = 'Answer {question} as {"a":1}'


def files_for(text, path="p.txt"):
    return Gates({"p.txt": Slot("p.txt", PROMPT.encode())}, TRAIN, VALIDATION).files_for(
        {path: text}
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Answer well", "drops the template variable {question}"),
        ("Answer {question} for [secret]", "granted variable"),
        ("Answer {question} in {language}", "adds {language}"),
        ("{question} WHERE is my parcel, right now? -> shipping", "leakage"),
        ('{question} "refund" means billing', "leakage"),
    ],
)
def test_a_harmful_proposal_is_refused(text, reason):
    with pytest.raises(Refused, match=reason):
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
    with pytest.raises(Refused, match="drops"):
        Gates({"p": Slot("p", template.encode())}, [], []).files_for({"p": "Classify well"})


def test_only_the_agent_s_own_prompts_can_be_changed():
    with pytest.raises(Refused, match="not one of the agent's prompts"):
        files_for("input,expected", path="cases.csv")


def test_examples_cover_rare_answers():
    train = [case(f"common {index}", "a") for index in range(50)] + [case("rare", "b")]
    assert {example.expected for example in pick(train, 2, seed=0)} == {"a", "b"}


def test_examples_go_before_the_input_and_keep_a_format_string_working():
    prompt = with_examples("Route it.\nTicket: {ticket}\nQueue:", TRAIN[1:], TRAIN)
    assert prompt.format(ticket="Hi") == (
        'Route it.\n\nExamples:\n\nInput: Bad {"x": 1}\nOutput: bug\n\nTicket: Hi\nQueue:'
    )


def test_examples_in_a_chat_use_its_template():
    chat = (Message("system", "Route it."), Message("user", "Ticket: {ticket}"))
    shown = (Message("user", f"Ticket: {TRAIN[0].input}"), Message("assistant", "shipping"))
    assert with_examples(chat, TRAIN[:1], TRAIN) == (chat[0], *shown, chat[1])


@pytest.mark.parametrize(
    "prompt",
    [
        "Route it.",
        "Route it.\n\nTicket: {ticket}",
        (Message("system", "Route it."), Message("user", "By hand"), Message("assistant", "sales")),
    ],
)
def test_a_later_search_replaces_the_examples_of_an_earlier_one(prompt):
    earlier = with_examples(prompt, TRAIN[:1], TRAIN)
    assert with_examples(earlier, TRAIN[1:], TRAIN) == with_examples(prompt, TRAIN[1:], TRAIN)
