"""Whether a case's input reached the model, judged from made-up rollouts."""

import json
from itertools import count

import pytest

from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, Role
from app.domain.evaluation.preflight import why_input_is_lost
from app.domain.execution.rollouts import Ending, ModelStep, Rollout

PROMPT = "Route the ticket. A refund or my card is billing, and where is my parcel is shipping."
TICKETS = ["Where is my parcel 2?", "I want a refund for the card", "Größe 3 passt nicht"]
CLOCK = count(1)


def reason(send, inputs=TICKETS):
    def run(index, _):
        if (text := send(inputs[index])) is None:
            return Rollout(Ending.ANSWERED)
        messages = ChatMessage(Role.SYSTEM, PROMPT), ChatMessage(Role.USER, text)
        step = ModelStep(ModelRequest("scripted", messages), ModelReply())
        return Rollout(Ending.ANSWERED, requests=1, load_steps=lambda: [step])

    return why_input_is_lost(inputs, run)


@pytest.mark.parametrize(
    "send",
    [
        lambda text: f"Ticket:\n{text.upper()}",
        lambda text: json.dumps({"ticket": text}),
        lambda text: f"{next(CLOCK)} {' '.join(sorted(text.split()))}",
        lambda text: f"The record is {len(text) * 'x'}",
        lambda _: None,
    ],
    ids=["wrapped", "as JSON", "reworded", "looked up", "no request seen"],
)
def test_an_input_that_shapes_the_request_passes(send):
    assert reason(send) is None


@pytest.mark.parametrize(
    "send",
    [lambda _: "undefined", lambda _: f"Request {next(CLOCK)}: undefined"],
    ids=["constant", "with a counter"],
)
def test_an_input_that_is_dropped_fails_though_the_prompt_shares_its_words(send):
    assert "undefined" in reason(send)


def test_the_keys_and_roles_of_an_input_do_not_count():
    chats = [[{"role": "user", "content": text}] for text in TICKETS]
    assert reason(lambda _: "user content [object Object]", chats)
    assert reason(lambda chat: chat[0]["content"], chats) is None
