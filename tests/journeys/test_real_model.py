"""The demo on a real model. Nothing here is scripted."""

import pytest

SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_the_demo_searches_the_bundled_tickets_with_the_135m_model(ratchet):
    task = ratchet.json("demo", RATCHET_MODEL=SMALL_MODEL)

    # Scores vary with the processor, so only their direction is asserted.
    holdout = task["result"]["holdout"]
    assert holdout["scored"] == holdout["cases"] > 80
    assert holdout["candidate"] > holdout["baseline"]
    assert task["spent"]["calls"] <= task["limits"]["max_calls"]
    assert task["spent"]["brain_calls"] >= 1
    assert {attempt["proposer"] for attempt in ratchet.attempts(task)} == {
        "demonstrations",
        "reflection",
    }
    assert not [
        process for process in ratchet.processes() if "local_models" in str(process.info["cmdline"])
    ]
