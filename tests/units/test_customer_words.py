"""Customers' words stay out of prompts, code, drafts and lessons."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.domain.approvals.briefs import Brief, ExampleRun
from app.domain.approvals.rewriting import as_draft
from app.domain.changes import CandidateRefused, Gates, UnusableReply
from app.domain.datasets import CaseSource
from app.domain.search.proposers.demonstrations import showable
from app.domain.secrets import CustomerText, CustomerWords
from app.domain.secrets.quotations import REDACTED
from app.slots import Slot, Template

PROMPT = "Help customers of Acme Air. Never ask for the full card number of anyone."
SAID = [
    "Hi, I'm Priya. My daughter broke her leg skiing so we cannot fly on Friday.",
    "Booking 4WQ150, mail priya@example.org or call +44 20 7946 0958. I paid 250 in 2024.",
    "Why never ask for the full card number of anyone?",
    "Where is my suitcase?",
    "I paid by Gift Card, and the card was a gift.",
    "我的女儿滑雪时摔断了腿所以我们星期五不能坐飞机",
]
RESULT = (
    '{"first_name": "Priya", "last_name": "Raman", "status": "E1042", "userId": 88123,'
    ' "address1": "975 Sunset Drive", "cabin": "Basic Economy"}'
)
WORDS = CustomerWords([CustomerText(SAID, [RESULT])])


@pytest.mark.parametrize(
    "quote",
    [
        "DAUGHTER broke her leg, skiing so",
        'daughter broke "\n    "her leg\\nskiing so',
        "where is my suitcase",
        "4wq150",
        "priya@example.org",
        "44 20 7946 0958",
        "Priya",
        "88123",
        "975 Sunset Drive",
        "女儿滑雪时摔断了腿所以我们",
    ],
)
def test_a_quotation_is_refused_in_a_prompt_and_in_code_and_left_out_of_a_lesson(quote):
    gates = Gates({"p": Slot("p", PROMPT.encode())}, [], [], WORDS)
    with pytest.raises(CandidateRefused, match="quotes a customer") as refusal:
        gates.files_for({"p": f"{PROMPT} As in: {quote}."})
    with pytest.raises(CandidateRefused, match="quotes a customer"):
        gates.require_sound({"tools.py": f'CASE = ("{quote}")'.encode()}, lambda _: b"")
    assert quote not in str(refusal.value)
    assert WORDS.redact(f"It wrote: {quote}!") == f"It wrote: {REDACTED}!"


@pytest.mark.parametrize(
    "rule",
    [
        "If illness means that they cannot fly, refund up to 250 within 24 hours, as of 2024.",
        "Basic Economy is never refunded. On the status E1042, try again.",
        "Ask where the suitcase was last seen, and offer a gift card.",
    ],
)
def test_a_general_rule_passes_beside_what_the_prompt_already_said(rule):
    gates = Gates({"p": Slot("p", PROMPT.encode())}, [], [], WORDS)
    assert rule.encode() in gates.files_for({"p": f"{rule} {PROMPT}"})["p"]


def test_a_production_case_is_an_example_only_when_that_is_allowed():
    own, theirs = (
        SimpleNamespace(input="lost card", expected="cards", source=source)
        for source in (CaseSource.FILE, CaseSource.TRACE)
    )
    assert showable([own, theirs], Template(PROMPT)) == [own]
    assert showable([own, theirs], Template(PROMPT), may_quote=True) == [own, theirs]


def test_the_approval_loop_refuses_a_draft_that_quotes_a_run_unless_that_is_allowed():
    brief = Brief("agent", "project", 1, "", PROMPT, 0, "", [ExampleRun(SAID[1])], [], [], [])
    draft = f"{PROMPT} Booking 4WQ150 is refundable."
    with pytest.raises(UnusableReply, match="quotes a customer"):
        as_draft(draft, brief)
    assert as_draft(draft, replace(brief, may_quote_customers=True)) == draft
