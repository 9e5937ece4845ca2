"""The brain against a scripted server, metered by a real task."""

import gzip
import inspect
import itertools
import json
import socket
import time
from dataclasses import asdict

import pytest

from app.conversations.formats.fields import text_of
from app.conversations.messages import Usage
from app.core.errors import BillingRefused, InvalidInput, Unavailable
from app.core.model_names import ModelName
from app.domain.tasks import metered_brain
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.run import TaskRun
from app.integrations.brains.access import chosen_brain, or_stored, sealed_brain
from app.integrations.brains.prices import cost_of, stated_prices
from app.integrations.brains.reply import BrainReply, Busy
from tests.support.commands import Commands
from tests.support.in_process import held_task, resumed, scripted_brain
from tests.support.scripted_model import Raw

pytestmark = pytest.mark.usefixtures("database")
both = pytest.mark.parametrize("name", ["openai:scripted", "anthropic:scripted"])


def dripping():
    while True:
        yield b" "
        time.sleep(0.02)


@both
def test_a_call_is_counted_at_the_stated_price_and_a_resume_does_not_repeat_it(model, name):
    model.key, model.usage = "a-key-of-the-model", (1000, 500)
    model.replies("Hello")
    task = held_task()
    brain = scripted_brain(task, model, name, "scripted=2/10")
    brain.check()

    assert brain.ask(f"Greet {model.key}") == BrainReply("Hello", False, 1500, 0.007)
    assert text_of(model.requests[0]["messages"][0]["content"]) == "Greet [secret]"
    task = resumed(task)
    brain = scripted_brain(task, model, name)
    brain.check()
    assert (brain.ask(f"Greet {model.key}").text, len(model.probes)) == ("Hello", 1)
    assert (len(model.requests), task.budget.tokens, task.budget.cost_usd) == (1, 1500, 0.007)


def test_anthropic_gets_system_messages_apart_and_its_cache_is_counted(model):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 5}
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "red"}]
    body = {"content": blocks, "stop_reason": "max_tokens", "usage": usage}
    model.replies(Raw([json.dumps(body).encode()]))
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "cherry"}]

    reply = scripted_brain(held_task(), model, "anthropic:claude-haiku-4-5").ask(chat)

    (sent,) = model.requests
    assert (text_of(sent["system"]), len(sent["messages"])) == ("Be brief.", 1)
    assert (reply.text, reply.cut_off, reply.tokens) == ("red", True, 915)
    assert 0 < reply.cost_usd < cost_of("anthropic:claude-haiku-4-5", Usage(910, 5))


@both
def test_a_wrong_key_is_named(model, name):
    brain = scripted_brain(held_task(), model, name)
    model.key = "another-key"
    for use in (brain.check, lambda: brain.ask("Hi")):
        with pytest.raises(Unavailable, match="refused the key"):
            use()


def test_doctor_checks_anthropic_and_says_when_the_price_is_unknown(ratchet, model):
    model.key = "a-key-of-the-model"
    shell = {
        "RATCHET_MODEL": "anthropic:scripted",
        "RATCHET_MODEL_URL": model.url,
        "RATCHET_MODEL_KEY": model.key,
    }

    def finding(**more):
        checks = Commands(ratchet).doctor(**shell, **more)
        return next(check["detail"] for check in checks if check["name"] == "brain")

    assert "RATCHET_MODEL_PRICES" in finding()
    assert (
        finding(RATCHET_MODEL_PRICES="scripted=1/5") == "anthropic:scripted, whose server answers"
    )


@both
@pytest.mark.parametrize(
    ("reply", "cut_off"),
    [
        pytest.param(lambda: Raw(itertools.repeat(b" " * 65536)), True, id="endless"),
        pytest.param(lambda: Raw(dripping()), True, id="dripping"),
        pytest.param(
            lambda: Raw([gzip.compress(b" " * 2**23)], headers={"Content-Encoding": "gzip"}),
            True,
            id="large once unpacked",
        ),
        pytest.param(lambda: Raw([b"<html>"]), False, id="not JSON"),
        pytest.param(lambda: Raw([b"[" * 100_000]), False, id="deep"),
        pytest.param(lambda: Raw([b'{"choices": 1, "type": 1}']), False, id="another shape"),
    ],
)
def test_a_reply_that_is_malformed_or_never_ends_is_empty(model, monkeypatch, name, reply, cut_off):
    answer = reply()
    if inspect.isgenerator(answer.chunks):
        monkeypatch.setattr(metered_brain, "_CALL_SECONDS", 1)
    model.replies(answer)

    assert scripted_brain(held_task(), model, name).ask("Hi") == BrainReply("", cut_off)
    assert len(model.requests) == 1


@both
def test_retry_after_is_honoured_unless_it_is_too_long(model, monkeypatch, name):
    pauses = []
    monkeypatch.setattr(TaskRun, "pause", lambda _, seconds: pauses.append(seconds))
    limited = [Raw([b"{}"], 429, {"Retry-After": seconds}) for seconds in ("17", "3600")]
    model.replies(limited[0], Raw([b"{}"], 529), "Hello", limited[1])
    brain = scripted_brain(held_task(), model, name)

    assert brain.ask("Hi").text == "Hello"
    with pytest.raises(Busy):
        brain.ask("Hi")
    assert (pauses, len(model.requests)) == ([17, 2], 4)


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "2"}])
def test_an_error_inside_a_200_is_an_outage_that_is_waited_out_for_over_a_minute(
    model, monkeypatch, headers
):
    pauses = []
    monkeypatch.setattr(TaskRun, "pause", lambda _, seconds: pauses.append(seconds))
    limited = Raw([b'{"error": {"code": 429, "message": "Slow down"}}'], 200, headers)
    brain = scripted_brain(held_task(), model)

    model.script = lambda _: limited if sum(pauses) <= 60 else "Hello"
    assert brain.ask("Hi").text == "Hello"
    model.script = lambda _: limited
    with pytest.raises(Busy, match="Slow down"):
        brain.ask("Hi")
    assert 120 < sum(pauses) < 150


def test_a_lack_of_credit_is_not_retried(model):
    model.replies(Raw([b'{"error": {"code": "insufficient_quota"}}'], 429))
    with pytest.raises(BillingRefused, match="billing"):
        scripted_brain(held_task(), model).ask("Hi")
    assert len(model.requests) == 1


def test_replies_that_use_all_they_may_never_pass_the_limit_on_cost(model):
    def longest(messages):
        model.usage = len(messages[0]["content"]), model.requests[-1]["max_tokens"]
        return "Words", "length"

    model.script = longest
    task = held_task(max_cost_usd=0.25)
    brain = scripted_brain(task, model, prices="openai:scripted=1/10")

    brain.ask("x" * 1000)
    brain.ask("x" * 1000)
    with pytest.raises(BudgetSpent, match=r"\$0.25"):
        brain.ask("x" * 1000)

    assert [request["max_tokens"] for request in model.requests] == [16_000, 8798]
    assert 0.249 < task.budget.cost_usd <= 0.25


@pytest.mark.parametrize(
    ("usage", "prices", "limit", "held"),
    [
        ((5, 5), None, None, 0),
        (("many", -1), "scripted=0/10", 1, 0.16),
        (None, "scripted=0/10", 1, 0.16),
    ],
)
def test_an_unknown_cost_stays_unknown_but_a_limit_keeps_what_it_reserved(
    model, usage, prices, limit, held
):
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    body = {"choices": [{"message": {"content": "Hello"}}], "usage": counts}
    model.replies(Raw([json.dumps(body).encode()]))
    task = held_task(max_cost_usd=limit)

    assert scripted_brain(task, model, prices=prices).ask("Hi").text == "Hello"
    assert task.budget.cost_usd is None
    assert task.budget.columns["reserved_usd"] == held


def test_list_prices_need_no_network(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    assert cost_of("openai:gpt-4o-2024-08-06", Usage(10**6, 10**6)) == 12.5
    assert cost_of("local:any/model", Usage(10, 10)) == 0
    assert cost_of("openai:our-own-model", Usage(10, 10)) is None


@pytest.mark.parametrize("text", ["llama3", "llama3=1", "llama3=-1/2", "llama3=nan/1", "=1/2"])
def test_a_price_that_cannot_be_read_is_named(text):
    with pytest.raises(InvalidInput, match="NAME=INPUT/OUTPUT"):
        stated_prices(f"llama3:8b=0/0, {text}")


def test_a_shell_that_names_only_another_provider_keeps_the_stored_model():
    stored = sealed_brain({"model": "mistral:large", "url": None, "key": "of-mistral"})
    own = {"gemini": {"url": None, "key": "of-gemini"}}
    sealed = sealed_brain({"model": None, "url": None, "key": None, "providers": own})

    name, access = chosen_brain(or_stored(sealed, stored), None)

    assert "of-gemini" not in json.dumps(asdict(sealed))
    assert access.endpoint(ModelName.parse(name)).key == "of-mistral"
    assert access.endpoint(ModelName.parse("gemini:flash")).key == "of-gemini"


def test_one_providers_key_is_not_sent_to_the_other():
    brain = {"model": "anthropic:claude-haiku-4-5", "url": None, "key": "a-key-of-anthropic"}
    name, access = chosen_brain(sealed_brain(brain), None)

    assert access.endpoint(ModelName.parse(name)).key == brain["key"]
    with pytest.raises(InvalidInput, match="does not send it to openai:gpt-4o"):
        access.endpoint(ModelName.parse("openai:gpt-4o"))
