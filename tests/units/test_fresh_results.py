"""When a fresh holdout withdraws a verdict, and that the command waits for one to be drawn."""

from dataclasses import replace

import httpx
import pytest
from click.testing import CliRunner

from app.domain.improvements.fresh_results import rules_out
from app.interfaces.cli import datasets
from app.interfaces.cli.client import Client
from app.stats import mean_gain
from schemas.verdicts import HoldoutResult


def result(won, lost, cases):
    gain = mean_gain([1] * won + [-1] * lost + [0] * (cases - won - lost), [1] * cases)
    unread = dict.fromkeys(["baseline", "candidate", "baseline_interval", "candidate_interval"])
    test = {"p_value": None, "alpha": 0.025, "use": 1, "guardrail": None, "quality_basis": None}
    figures = {"gain": gain, "effect": gain.estimate, "min_effect": 0.05}
    return HoldoutResult("quality", cases, cases, won, lost, **unread, **figures, **test)


@pytest.mark.parametrize(
    ("first", "fresh", "is_ruled_out"),
    [
        ((20, 2, 120), (1, 1, 20), False),
        ((20, 2, 120), (0, 0, 20), False),
        ((20, 2, 120), (0, 0, 100), True),
        ((20, 2, 120), (0, 8, 20), True),
        ((60, 0, 120), (0, 0, 30), True),
        ((60, 0, 120), (4, 0, 30), False),
    ],
)
def test_only_a_result_that_contradicts_the_first_rules_it_out(first, fresh, is_ruled_out):
    assert rules_out(result(*first), result(*fresh)) is is_ruled_out
    assert not rules_out(result(*first), replace(result(*fresh), cases=2 * fresh[2]))


@pytest.mark.parametrize("words", [["from-traces"], ["fresh-holdout", "cases"]])
def test_a_command_waits_as_long_as_cases_are_drawn(monkeypatch, words):
    sent = []

    def answer(_, request):
        sent.append(request.extensions["timeout"])
        return httpx.Response(201, json={})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    monkeypatch.setattr(Client, "connect", lambda: Client("http://127.0.0.1", "key", 0))
    monkeypatch.setattr(datasets, "agent_path", lambda *_: "/api/agents/1")
    monkeypatch.setattr(datasets, "choose_dataset", lambda *_: {"id": "1"})
    CliRunner().invoke(datasets.datasets, [*words, "--json"], catch_exceptions=False)
    assert [(each["read"], each["connect"]) for each in sent] == [(None, 120)]
