from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.core.errors import InvalidInput
from app.core.settings import settings
from app.domain.approvals.briefs import Brief, ExampleRun
from app.domain.approvals.proposals import warnings_about
from app.domain.approvals.rewriting import as_draft, rewrite
from app.domain.changes.rewriting import UnusableReply, prompt_in
from app.domain.memory.lessons import Recalled
from app.domain.prompts.slugs import slugify
from app.integrations.brains.profile import ModelProfile
from app.integrations.brains.reply import BrainReply

NEW = "Answer {question} briefly."


def brief(text="Answer {question}."):
    return Brief("agent", "project", 1, "revision", text, 0, "", [], [], [], [])


def draft_in(reply, brief):
    return as_draft(prompt_in(reply, brief.text), brief)


@pytest.mark.parametrize(
    "answer",
    [
        NEW,
        f'"{NEW}"',
        f"<think>Hm</think>It rambles.\n<prompt>\n{NEW}\n</prompt>\nGood luck!",
        f"It was <prompt>Answer</prompt>, and is now <prompt>{NEW}</prompt>",
        f"<prompt>{NEW}",
        f"Sure! Here is the new prompt:\n\n{NEW}",
        f"It rambles.\nTry this:\n```text\n{NEW}\n```\nThat should do.",
        f"It said:\n```\nWell, so\n```\nIt rambles. A better prompt:\n```\n{NEW}\n```",
    ],
)
def test_the_prompt_is_found_in_the_ways_that_models_answer(answer):
    assert draft_in(BrainReply(answer), brief()) == NEW


def test_a_prompt_keeps_its_own_code_fence_and_its_last_line_break():
    new = "Answer {question} like this:\n```\nyes\n```"
    assert (
        draft_in(BrainReply(f"<prompt>{new}</prompt>"), brief("Answer {question}\n")) == f"{new}\n"
    )
    assert draft_in(BrainReply(new), brief()) == new


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (BrainReply("<think>Maybe", cut_off=True), "cut off"),
        (BrainReply(f"<prompt>{NEW}", cut_off=True), "cut off"),
        (BrainReply("<prompt></prompt>"), "empty"),
        (BrainReply("answer  {question}."), "the same"),
        (BrainReply("Answer {{question}}."), "drops"),
        (BrainReply("Answer {question} for {name}."), "adds {name}"),
        (BrainReply("Answer {question} with the key [secret]."), "hidden credential"),
    ],
)
def test_an_answer_that_an_agent_could_not_use_is_refused(reply, why):
    with pytest.raises(UnusableReply, match=why):
        draft_in(reply, brief())


@pytest.mark.parametrize(
    ("profile", "shown"), [(ModelProfile(), 12), (ModelProfile(8192, 300, True), 2)]
)
def test_every_model_is_asked_alike_and_shown_the_runs_that_it_has_room_for(profile, shown):
    asked = []

    def ask(prompt):
        asked.append(prompt)
        return BrainReply(NEW)

    failing = replace(brief(), failures=[ExampleRun("Why? " * 120, "No.")] * 12)

    assert rewrite(SimpleNamespace(profile=profile, ask=ask), Recalled(None, []), failing) == NEW
    assert asked[0].count('"output": "No."}') == shown
    assert "exactly as they are: {question}." in asked[0]


def test_a_person_is_warned_of_braces_that_str_format_would_refuse():
    assert "str.format" in warnings_about("Answer {question}", 'Answer {question} as {"a": 1}')[0]
    assert warnings_about("Answer {question}", 'Answer {question} as {{"a": 1}}') == []


def test_slugs_keep_what_fits_in_a_path():
    names = ["Support Bot", "support_bot.v2", " a/b? ", "客服", "../"]
    assert [slugify(it) for it in names] == ["support-bot", "support_bot.v2", "a-b", "客服", ""]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CYCLE_ENABLED", "maybe"),
        ("CYCLE_MINUTES", "0"),
        ("CYCLE_MINUTES", "nan"),
        ("CYCLE_MIN_EVENTS", "2.5"),
        ("REWARD_THRESHOLD", "low"),
        ("REWARD_THRESHOLD", "inf"),
        ("ERROR_ESCALATE", "15"),
        ("PROMPTS_KEY", "two\nlines"),
        *((f"{it}_URL", "host:80") for it in ("TRACE", "LEARN", "NEXUS", "PROMPTS", "RELAY")),
    ],
)
def test_a_bad_setting_is_refused_by_its_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInput, match=f"^{name} is not valid"):
        settings.__wrapped__()
