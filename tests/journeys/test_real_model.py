"""The whole demo on a real model. Nothing here is scripted."""

import pytest

SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
# Enough for both proposers to have a turn, and to verify this model's gain with room to spare.
MAX_CALLS = 300


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_the_demo_goes_from_a_search_to_a_production_verdict_on_the_135m_model(ratchet):
    task = ratchet.json("demo", "--yes", "--max-calls", MAX_CALLS, RATCHET_MODEL=SMALL_MODEL)

    # Scores vary with the processor, so only their direction is asserted.
    result = task["result"]
    assert result["outcome"] == "verified", result["reason"]
    holdout = result["holdout"]
    assert holdout["scored"] == holdout["cases"] >= 30
    assert holdout["cases"] + holdout["cases_not_run"] > 80
    assert task["spent"]["calls"] <= MAX_CALLS
    assert task["spent"]["brain_calls"] >= 1
    proposers = {attempt["proposer"] for attempt in ratchet.attempts(task)}
    assert proposers >= {"demonstrations", "reflection"}

    (series,) = ratchet.get(f"/api/improvements/{result['improvement_id']}/facts")["observed"]
    comparison = series["latest"]
    assert comparison["reference"]["n"] == comparison["current"]["n"] == 90
    # There is a difference only where nothing forbade a verdict.
    assert comparison["difference"]["estimate"] > 0
    assert not [
        process for process in ratchet.processes() if "local_models" in str(process.info["cmdline"])
    ]
