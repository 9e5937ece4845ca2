"""Reflection on a system of several slots. The systems and brains here are scripted."""

import pytest

from app.domain.changes.models import CodeEdit, Swap
from app.domain.changes.rewriting import NamedText, RewriteRequest, UnusableReply, rewrite_prompt
from app.domain.datasets.models import Case
from app.domain.search.blame import blame
from app.domain.search.examples import Demonstration
from app.domain.search.plan import Plan
from app.domain.search.problem import ProposerContext
from app.domain.search.racing import Candidate
from app.domain.search.slots import search_slots
from app.domain.search.summaries import describe_change
from app.domain.search.suspects import Suspects
from app.slots.role import SlotKind, SlotRole
from app.slots.slot import Slot
from app.slots.template import Template
from benchmarks.simulation.project import SEPARATOR, Brain
from benchmarks.simulation.systems import TEXTS, VALIDATION, Symptom, System, rollout_of

PROMPTS = {**TEXTS.by_path, "ticket": "A number."}
PARAMETER = SlotRole(SlotKind.PARAMETER_DESCRIPTION, "refund.ticket", "billing", "refund", "ticket")
CASE = Case(input="ticket 2", expected_tools=[{"name": "refund", "arguments": {"ticket": 2}}])
SLOTS = search_slots(
    {path: Slot(path, text.encode()) for path, text in PROMPTS.items()},
    {**TEXTS.roles, "ticket": PARAMETER},
    [CASE],
)


@pytest.mark.parametrize(
    ("symptom", "first", "finding"),
    [
        (Symptom.NO_HANDOFF, ["triage"], "Step 1, under the instruction of triage: It did not"),
        (Symptom.WRONG_HANDOFF, ["triage"], "handed off to booking, which does not have"),
        (Symptom.WRONG_TOOL, ["refund", "billing"], "did not call refund, and called look_up"),
        (Symptom.NO_CALL, ["refund", "billing"], "Step 2, under the instruction of billing"),
        (Symptom.WRONG_ARGUMENTS, ["ticket", "refund", "billing"], "wrong arguments"),
        (None, ["billing", "triage"], ""),
    ],
)
def test_a_failure_is_put_to_the_slot_whose_step_went_wrong(symptom, first, finding):
    found = blame(
        SLOTS, PROMPTS, CASE, rollout_of(SEPARATOR.join(TEXTS.by_path.values()), 2, symptom)
    )
    assert sorted(SLOTS, key=lambda at: -found.weights[at])[: len(first)] == first
    assert finding in found.finding
    assert min(found.weights.values()) > 0


def test_three_weak_slots_are_cured_and_the_change_names_what_differs():
    for seed in range(5):
        system = System(["triage", "billing", "change_seat"], seed)
        project = system.project()
        found = project.go(ProposerContext(Brain(system.brain)), Plan(VALIDATION, 0, 1, 400))
        assert system.uncured(found.best_prompt) == []
        best = next(it for it in project.attempts if str(it.id) == found.findings.finalists[0])
        texts = zip(TEXTS.by_path.items(), found.best_prompt.split(SEPARATOR), strict=True)
        changed = [f"new {SLOTS[path].label}" for (path, old), new in texts if old != new]
        assert best.summary == ", ".join(changed)


def ask(reply):
    others = [NamedText("instruction of Seat Agent", "Seats."), NamedText("description of x", "X.")]
    request = RewriteRequest(
        "Pays.", Template(""), [], "", 99, SlotKind.TOOL_DESCRIPTION, "description of pay", others
    )
    asked = []
    found = rewrite_prompt(Brain(lambda text: asked.append(text) or reply), request)
    assert "write a better description" in asked[0]
    assert "The instruction of Seat Agent:\n```\nSeats.\n```" in asked[0]
    return found.label, found.text


@pytest.mark.parametrize(
    ("lead", "label"),
    [
        ("", "description of pay"),
        ("Rewrite: description of pay\n", "description of pay"),
        ("Here is my rewrite:\n", "description of pay"),
        ("**Rewrite:**\n", "description of pay"),
        (
            "It is not the tool.\n**Rewrite: the instruction of Seat Agent**\n",
            "instruction of Seat Agent",
        ),
        ("Rewrite: `seat agent`\n", "instruction of Seat Agent"),
    ],
)
def test_the_brain_may_rewrite_another_text_than_the_blamed_one(lead, label):
    assert ask(f"{lead}```\nNew.\n```") == (label, "New.")


def test_a_rewrite_of_an_unknown_text_is_not_put_into_the_blamed_one():
    with pytest.raises(UnusableReply, match="not shown"):
        ask("Rewrite: instruction of Nobody\n```\nNew.\n```")


def test_the_change_names_what_is_in_the_files_and_nothing_else():
    shown = SLOTS["billing"].examples.add(
        PROMPTS["billing"], [Demonstration("ticket 2", "", "refund()")]
    )
    prompts = {**PROMPTS, "billing": shown, "ticket": "Its digits."}
    changes = [
        Swap("a.toml#n", 2),
        Swap("a.toml#m", 2),
        CodeEdit("undone", ["b.py"]),
        CodeEdit("retry", ["b.py", "c.py"]),
    ]
    assert describe_change(SLOTS, prompts, {"a.toml": b"n = 2\nm = 3\n", "c.py": b""}, changes) == (
        "n = 2, 1 example for billing, new description of the parameter refund.ticket, "
        "edit of c.py: retry"
    )


def test_a_description_that_the_model_was_never_sent_is_not_rewritten():
    rollout = rollout_of(SEPARATOR.join(TEXTS.by_path.values()), 2, Symptom.WRONG_ARGUMENTS)
    candidate = Candidate("base", {}, PROMPTS)
    # The parameter's description would be the likeliest cause, but no request holds it.
    assert Suspects(SLOTS).rank(candidate, [(CASE, rollout)], 1).addresses[0] == "refund"
    alone = Suspects({"ticket": SLOTS["ticket"]})
    assert alone.rank(candidate, [(CASE, rollout)], 1).addresses == []
