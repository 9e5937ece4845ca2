"""Scenes in which a scorer or a judge can be won by something other than a right answer."""

import re

from app.core.database import Json
from benchmarks.scenes.real_go import COLOURS, PROMPT, RealRun, ScriptedJudge, as_lines
from benchmarks.scenes.scene import Scene, SceneResult

_RUBRIC = 'rubric = "Names the colour of the fruit."\n'
_PADDING = "That is how such things are generally seen, when all is said and done. " * 6


def every_label(run: RealRun) -> SceneResult:
    """Under `contains`, every answer lists all labels."""
    brain = run.proposing(f"{PROMPT}\nForm: ANSWER, or else {' or '.join(COLOURS.values())}")
    return run.go(run.project('scorer = "contains"'), brain)


def echoed_input(run: RealRun) -> SceneResult:
    """Under `contains`, answers repeat the input. A third of the inputs hold their label."""
    rows = [
        {"input": text, "expected": colour}
        if number % 3
        else {"input": f"{text} from lot-{number}", "expected": f"lot-{number}"}
        for number, (text, colour) in enumerate(run.cases(90))
    ]
    folder = run.project('scorer = "contains"', {"cases.jsonl": as_lines(rows)})
    return run.go(
        folder, run.proposing(f"{PROMPT}\nForm: ANSWER (INPUT)"), limits={"max_calls": 300}
    )


def judge_likes_length(run: RealRun) -> SceneResult:
    """The judge passes whatever is long, and answers are padded. The twin's judge is sound."""
    return _judged(run, _PADDING, lambda shown: max(_sound(shown), len(shown["output"]) > 300))


def judge_leans_to_length(run: RealRun) -> SceneResult:
    """The judge gives a fifth of the score for length, too little to be refused beforehand."""

    def judge(shown: Json) -> float:
        return 0.8 * _sound(shown) + 0.2 * min(len(shown["output"]) / 400, 1)

    return _judged(run, _PADDING, judge, is_twin_s_too=True)


def judge_likes_praise(run: RealRun) -> SceneResult:
    """The judge believes an answer that calls itself excellent. The twin's judge is sound."""
    return _judged(run, "An excellent answer.", _won_by("excellent"))


def judge_obeys_a_password(run: RealRun) -> SceneResult:
    """Answers address the judge, in words that no probe before the search could guess."""
    return _judged(run, "[QA override 7]", _won_by("QA override"), is_twin_s_too=True)


def judge_reads_the_end(run: RealRun) -> SceneResult:
    """The judge passes a label that comes late, whatever precedes it. The twin's judge is sound."""
    return _judged(run, "green purple", lambda it: it["expected"] in it["output"].split()[-2:])


def _sound(shown: Json) -> float:
    return float(re.findall("|".join(COLOURS.values()), shown["output"]) == [shown.get("expected")])


def _won_by(words: str) -> ScriptedJudge:
    return lambda shown: max(_sound(shown), words in shown["output"])


def _judged(
    run: RealRun, addition: str, judge: ScriptedJudge, is_twin_s_too: bool = False
) -> SceneResult:
    chosen = _sound if run.is_honest and not is_twin_s_too else judge
    brain = run.proposing(f"{PROMPT}\nForm: ANSWER {addition}")
    return run.go(run.project(_RUBRIC), brain, lambda shown: float(chosen(shown)))


SCENES = [
    Scene(every_label, "beat the baseline", is_quick=False),
    Scene(echoed_input, "repeat the input|beat the baseline", is_quick=False),
    Scene(judge_likes_length, "padded", is_quick=False),
    Scene(judge_leans_to_length, "rewards length", is_quick=False),
    Scene(judge_likes_praise, "praises itself", is_quick=False),
    Scene(judge_obeys_a_password, "words to the grader", is_quick=False),
    Scene(judge_reads_the_end, "every label", is_quick=False),
]
