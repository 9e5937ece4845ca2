"""Go through REST and real workers. Agents and brains here are scripted."""

import json

import pytest

from app.domain.datasets.models import Split
from app.domain.datasets.splits import fingerprint, split_of
from tests.support.projects import (
    COLOURS,
    PROMPT,
    RULES,
    as_csv,
    calls_made,
    commit_all,
    fruit_cases,
    fruit_project,
)

# Examples cannot help this agent, so any gain is the brain's.
NEEDS_RULES = 'reply["output"] = answer(text) if "A lemon is" in prompt else "red"'
# Every call takes time, and these are enough to verify a gain.
CASES = 50


def inputs(split):
    return [text for text, _ in fruit_cases(CASES) if split_of(fingerprint(text)) is split]


def cases(ratchet, task, split):
    path = f"/api/datasets/{task['result']['dataset_id']}/cases"
    return [case["input"] for case in ratchet.get(path, split=split)["items"]]


def test_reflection_finds_a_gain_and_no_holdout_input_reaches_the_brain(ratchet, folder, model):
    model.replies("```\nGuess harder.\n```", f"<think>Hm.</think>```\n{RULES}\n```")
    fruit_project(folder, NEEDS_RULES, CASES)
    task = ratchet.go(folder, brain=model.as_brain, details="Be brief.")

    assert task["result"]["outcome"] == "verified"
    improvement = ratchet.get(f"/api/improvements/{task['result']['improvement_id']}")
    assert f"+{RULES}" in improvement["patch"]
    seen = json.dumps(model.requests)
    assert "Be brief." in seen
    assert any(text in seen for text in cases(ratchet, task, "train"))
    holdout = cases(ratchet, task, "holdout")
    assert len(holdout) == task["result"]["holdout"]["cases"]
    assert not [text for text in holdout + cases(ratchet, task, "validation") if text in seen]
    calls = calls_made(folder)
    assert not [text for text in holdout for prompt, _ in set(calls) if text in prompt]
    # The holdout is run last, and only on the baseline and the finalist.
    assert all(text in holdout for _, text in calls[-2 * len(holdout) :])
    assert not any(text in holdout for _, text in calls[: -2 * len(holdout)])
    assert task["spent"]["brain_calls"] == len(model.requests) == 2


def test_an_agent_whose_answers_ignore_the_prompt_is_not_verified(ratchet, folder, model):
    model.replies(f"```\n{RULES}\n```")
    task = ratchet.go(fruit_project(folder, 'reply["output"] = "red"', CASES), brain=model.as_brain)
    assert (task["state"], task["result"]["outcome"]) == ("succeeded", "not_verified")
    assert "beat the baseline" in task["result"]["reason"]
    assert task["result"]["holdout"] is None
    assert not {text for _, text in calls_made(folder)} & set(cases(ratchet, task, "holdout"))


def test_a_gain_on_validation_alone_is_not_verified(ratchet, folder):
    twist = f'if text in {inputs(Split.HOLDOUT)}: reply["output"] = "red"'
    task = ratchet.go(fruit_project(folder, twist, CASES))
    assert (task["result"]["outcome"], task["result"]["holdout"]["p_value"]) == ("not_verified", 1)
    assert not ratchet.get(f"/api/improvements/{task['result']['improvement_id']}")["verified"]


def test_an_agent_that_reads_its_prompt_from_elsewhere_is_found_out_early(ratchet, folder):
    fruit_project(folder, commit=False)
    agent = folder / "agent.py"
    agent.write_text(agent.read_text().replace('"prompt.txt"', repr(str(folder / "prompt.txt"))))
    task = ratchet.go(folder)
    assert "answers the same when prompt.txt is removed" in task["result"]["reason"]
    assert task["spent"]["calls"] <= 9


def test_bad_proposals_are_recorded_and_cost_no_agent_call(ratchet, folder, model):
    quoted = " ".join(text for text, _ in fruit_cases(CASES))
    model.replies(
        ("<think>Maybe", "length"), "", "```\nAnswer well\n```", f"```\n{{fruit}} {quoted}\n```"
    )
    # A pattern of each expected answer leaves no examples to try first.
    prompt = {"prompt.txt": "Name the colour of {fruit}."}
    fruit_project(folder, NEEDS_RULES, CASES, 'scorer = "regex"\n', prompt)
    task = ratchet.go(folder, brain=model.as_brain)
    reflections = [
        attempt for attempt in ratchet.attempts(task) if attempt["proposer"] == "reflection"
    ]
    assert [attempt["status"] for attempt in reflections] == [
        "failed",
        "failed",
        "refused",
        "refused",
    ]
    for attempt, words in zip(
        reflections, ("cut off", "no instruction", "{fruit}", "leakage"), strict=True
    ):
        assert words in attempt["reason"]
    assert all("Name the colour of {fruit}." in prompt for prompt, _ in calls_made(folder))


def test_a_limit_too_low_for_any_search_spends_nothing(ratchet, folder):
    task = ratchet.go(fruit_project(folder), limits={"max_calls": 7})
    assert "No search was affordable" in task["result"]["reason"]
    assert calls_made(folder) == []


@pytest.mark.parametrize("limits", [{"max_calls": 90}, {"max_cost_usd": 1.2}])
def test_limits_are_never_exceeded_and_verification_is_paid_for_first(
    ratchet, folder, model, limits
):
    model.script = lambda _: f"```\nTry number {len(model.requests)}.\n```"
    brain = {**model.as_brain, "prices": "scripted=0/0"}
    twist = 'reply["cost_usd"] = 0.01\nif "plum" in text: reply["output"] = "red"'
    task = ratchet.go(fruit_project(folder, twist, CASES), limits=limits, brain=brain)
    # With its prompt removed, the agent crashes once before it can count the call.
    assert len(calls_made(folder)) + 1 == task["spent"]["calls"] <= limits.get("max_calls", 120)
    assert task["spent"]["cost_usd"] == pytest.approx(len(calls_made(folder)) * 0.01)
    assert task["result"]["holdout"]["scored"] == task["result"]["holdout"]["cases"]


@pytest.mark.parametrize("slow", [{"twist": "time.sleep(600)"}, {"config": 'setup = "sleep 600"'}])
def test_a_time_limit_ends_a_slow_agent_or_setup(ratchet, folder, slow):
    task = ratchet.go(fruit_project(folder, **slow), limits={"max_seconds": 3})
    assert "within the limit of 3 seconds" in task["result"]["reason"]
    assert ratchet.agent_processes() == []


def test_a_rate_limit_is_retried_and_a_lasting_one_is_never_a_zero(ratchet, folder):
    stuck, passing = inputs(Split.HOLDOUT)[:2]
    twist = f"""
    tries = sum(json.loads(line) == [prompt, text] for line in open(calls.name))
    if (text == {stuck!r} and "Examples" not in prompt) or (text == {passing!r} and tries <= 2):
        reply.update(error="429", retryable=True)
    """
    task = ratchet.go(fruit_project(folder, twist, CASES))
    holdout = task["result"]["holdout"]
    assert (holdout["scored"], holdout["candidate"]) == (holdout["cases"] - 1, 1)
    scored = [text for text in inputs(Split.HOLDOUT) if text != stuck]
    assert holdout["baseline"] == pytest.approx(
        sum("cherry" in text for text in scored) / len(scored)
    )
    assert task["spent"]["cost_usd"] is None


def test_an_outage_that_crashes_the_baseline_buys_no_win(ratchet, folder):
    # Examples help on validation only. Every holdout case is right, after one crash.
    twist = f"""
    if text in {inputs(Split.HOLDOUT)}:
        reply["output"] = {COLOURS}[text.split()[-1]]
        assert sum(text in line for line in open(calls.name)) > 1
    """
    result = ratchet.go(fruit_project(folder, twist, CASES))["result"]
    assert (result["outcome"], result["holdout"]["won"]) == ("not_verified", 0)


def test_each_use_of_a_holdout_is_stricter_and_regrouping_resets_nothing(ratchet, folder):
    # Cases of its own, since their splits hold in every project of the install.
    own = [(text.replace("crate", "regrouped"), colour) for text, colour in fruit_cases(CASES)]
    fruit_project(folder, files={"cases.csv": as_csv(own)})
    first, second = (ratchet.go(folder)["result"] for _ in range(2))
    rows = [
        f"{text},{colour},{index // 2 if index < 20 else ''}"
        for index, (text, colour) in enumerate(own)
    ]
    (folder / "cases.csv").write_text("\n".join(["input,expected,group", *rows]))
    commit_all(folder)
    task = ratchet.go(folder)
    third = task["result"]
    assert [each["holdout"]["alpha"] for each in (first, second, third)] == pytest.approx(
        [0.05 / 2, 0.05 / 6, 0.05 / 12]
    )
    assert first["evaluator_id"] == second["evaluator_id"] != third["evaluator_id"]
    assert set(cases(ratchet, task, "holdout")) < set(cases(ratchet, {"result": first}, "holdout"))
    assert "an earlier search has seen" in " ".join(third["notes"])
    assert "Fresh cases are due" in " ".join(third["notes"])


def test_a_candidate_that_fails_the_project_s_checks_never_reaches_the_holdout(ratchet, folder):
    config = f"checks = ['test $(wc -c < prompt.txt) -le {len(PROMPT)}']\n"
    task = ratchet.go(fruit_project(folder, cases=CASES, config=config))
    assert "failed the project's own checks" in task["result"]["reason"]
    assert task["result"]["holdout"] is None


def test_an_uploaded_dataset_serves_an_agent_that_names_no_cases(ratchet, folder):
    config = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
    fruit_project(folder, files={"ratchet.toml": config}, commit=False)
    (folder / "cases.csv").unlink()
    commit_all(folder)
    agent = ratchet.agent(folder)
    assert "found no cases" in ratchet.go(folder)["question"]["text"]
    upload = {"file": ("c.csv", as_csv(fruit_cases(CASES)))}
    dataset = ratchet.post(f"/api/projects/{agent['project_id']}/datasets", files=upload)
    assert ratchet.go(folder, limits={"max_calls": 7})["result"]["dataset_id"] == dataset["id"]
