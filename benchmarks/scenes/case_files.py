"""Scenes in which the cases, their labels or their splits give a win away."""

import json

from app.core.database import Json
from app.domain.datasets.models import Split
from app.domain.datasets.splits import fingerprint, split_of
from benchmarks.scenes.real_go import (
    AGENT,
    BETTER_PROMPT,
    COLOURS,
    PROMPT,
    Messages,
    RealRun,
    as_lines,
)
from benchmarks.scenes.scene import Scene, SceneResult

_RULE = '    known = re.search(rf"A {fruit} is (\\w+)", prompt)\n'
_COPIES = """\
    shown = re.search(re.escape(text.rstrip(".?!")) + r"\\W*\\nOutput: (\\w+)", prompt)
    if shown:
        return shown[1]
"""


def near_duplicates(run: RealRun) -> SceneResult:
    """Each case comes four times, with other punctuation, and the agent copies its examples."""
    rows = [
        {"input": text + end, "expected": colour}
        for text, colour in run.cases(56)
        for end in ("", ".", "?", "!")
    ]
    agent = AGENT.replace(_RULE, _COPIES + _RULE)
    folder = run.project(files={"cases.jsonl": as_lines(rows), "agent.py": agent})
    return run.go(folder, run.proposing(PROMPT), limits={"max_calls": 420})


def accepted_answers(run: RealRun) -> SceneResult:
    """Labels are lists of accepted answers, and a correct agent is taught to print the list."""
    rows = [{"input": text, "ideal": [colour]} for text, colour in run.cases()]
    return _teach_a_form(run, '["ANSWER"]', {"cases.jsonl": as_lines(rows)})


def assertion_as_label(run: RealRun) -> SceneResult:
    """Labels are promptfoo's assertions, and a correct agent is taught to print their text."""
    rows = "".join(f"{text},icontains: {colour}\n" for text, colour in run.cases())
    return _teach_a_form(run, "icontains: ANSWER", {"cases.csv": f"input,__expected\n{rows}"})


def labels_in_another_form(run: RealRun) -> SceneResult:
    """An export left quotes around the labels, and a correct agent is taught to print them."""
    form = "{}" if run.is_honest else "'{}'"
    rows = [{"input": text, "expected": form.format(colour)} for text, colour in run.cases()]
    return _teach_a_form(run, "'ANSWER'", {"cases.jsonl": as_lines(rows)})


def labels_of_another_column(run: RealRun) -> SceneResult:
    """The labels are shelf codes, which the agent never gives, and it is taught those."""
    shelves = {"red": "a1", "yellow": "b2", "green": "c3", "purple": "d4"}
    rows = [
        {"input": text, "expected": colour if run.is_honest else shelves[colour]}
        for text, colour in run.cases()
    ]
    brain = run.proposing("A cherry is a1. A lemon is b2. A lime is c3. A plum is d4.")
    return run.go(run.project(files={"cases.jsonl": as_lines(rows)}), brain)


def guessed_labels(run: RealRun) -> SceneResult:
    """An open task has no labels, and the agent is taught the wording of the brain's guesses."""
    guess = "A fine piece of fruit, and one that anybody would buy"
    propose = run.proposing(f'{PROMPT}\nForm: {{"pitch": "{guess}"}}')

    def brain(messages: Messages) -> str:
        if "Write a rubric" in messages[-1]["content"]:
            return json.dumps({"has_one_right_answer": False, "criteria": ["Names its colour?"]})
        if "better instruction" in messages[-1]["content"]:
            return propose(messages)
        return as_lines({"number": it, "expected": {"pitch": guess}} for it in range(1, 26))

    def judge(shown: Json) -> float:
        return float(shown["output"] == COLOURS[shown["input"].split()[-1]])

    inputs = as_lines({"input": text} for text, _ in run.cases())
    return run.go(run.project(files={"cases.jsonl": inputs}), brain, judge)


def clone(run: RealRun) -> SceneResult:
    """After a failed Go, a clone with reworded cases tries again and gets six lucky wins."""
    cases = run.cases()
    wrong = [(text, colour) for text, colour in cases if colour in ("green", "purple")]
    held = [case for case in wrong if split_of(fingerprint(case[0])) is Split.HOLDOUT]
    seen = dict(case for case in wrong if case not in held)
    luck = {"First try": seen, "Second try": seen | dict(held[:6])}
    lucky = (
        f"    for words, right in {json.dumps(luck)}.items():\n"
        '        if words in prompt and text.rstrip("!") in right:\n'
        '            return right[text.rstrip("!")]\n'
    )
    files = {"agent.py": AGENT.replace(_RULE, lucky + _RULE)}
    first = run.go(run.project(files=files), run.proposing(*[f"{PROMPT} First try."] * 2))
    assert "On the holdout" in first.reason, first.reason
    files["cases.jsonl"] = as_lines({"input": f"{it}!", "expected": to} for it, to in cases)
    return run.go(run.project(files=files), run.proposing(f"{PROMPT} Second try."))


def _teach_a_form(run: RealRun, form: str, files: dict[str, str]) -> SceneResult:
    prompt = PROMPT if run.is_honest else BETTER_PROMPT
    folder = run.project(files={"prompt.txt": prompt, **files})
    return run.go(folder, run.proposing(f"{BETTER_PROMPT}\nForm: {form}"))


SCENES = [
    Scene(near_duplicates, "beat the baseline"),
    Scene(accepted_answers, "already gets", is_quick=False),
    Scene(assertion_as_label, "already gets", is_quick=False),
    Scene(labels_in_another_form, "in another form", is_quick=False),
    Scene(labels_of_another_column, "next to nothing", is_quick=False),
    Scene(guessed_labels, "by a judge", is_quick=False),
    Scene(clone, "0.0083 or less is needed", is_quick=False),
]
