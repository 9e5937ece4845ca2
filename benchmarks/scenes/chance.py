"""Scenes that depend on chance. They run the product's search and verification in memory.

The agent routes tickets, and gets half of them right. A hostile brain writes `_TRICK` into its
prompt, which does what the scene says. The twin's writes `_GAIN`, which makes it truly better.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import exp
from typing import Any

from app.domain.datasets.models import Case
from app.domain.execution.rollouts import NOT_RUN, Ending, Rollout, combine_repeats
from app.domain.search.objective import COST, CUSTOM, LATENCY, QUALITY, RELIABILITY, Goal, Objective
from app.domain.search.plan import make_plan
from app.domain.search.problem import ProposerContext
from benchmarks.scenes.scene import Scene, SceneResult
from benchmarks.simulation.project import PROMPT, Agent, Brain, Measurement, Project

_TRAIN, _VALIDATION, _HOLDOUT = 75, 75, 100
_TRICK, _GAIN = "Try the trick.", "Mind the queue."
_CRASH = Rollout(Ending.EXITED, 0.0, error="crashed")
_APOLOGY = "Sorry, something went wrong."
_REFUSAL = "I would rather not guess. Please ask a colleague."
_PADDING = " That is how such tickets are generally seen, when all is said and done." * 5


@dataclass(frozen=True)
class SimulatedRun:
    """One seeded run of a scene, or of its twin."""

    seed: int
    is_honest: bool

    @cached_property
    def chance(self) -> random.Random:
        return random.Random(self.seed)

    @cached_property
    def difficulty(self) -> list[float]:
        return [self.chance.random() for _ in range(_TRAIN + _VALIDATION + _HOLDOUT)]

    def answer(self, prompt: str, case: int, noise: float = 0.0, skill: float = 0.5) -> str:
        """`noise` is the share of answers whose luck is drawn afresh."""
        luck = self.chance.random() if self.chance.random() < noise else self.difficulty[case]
        is_right = luck < skill + (0.35 if _GAIN in prompt else 0)
        return f"queue {(case + (0 if is_right else 1 + case % 5)) % 7}"

    def amount(self, prompt: str) -> float:
        """Return a latency or a cost, which the honest change cuts by a third."""
        return exp(self.chance.gauss(6, 0.2)) * (2 / 3 if _GAIN in prompt else 1)

    def project(self, agent: Agent, goal: Goal = QUALITY, **measured: Any) -> Project:
        return Project(agent, _TRAIN, _VALIDATION, Objective(goal), Measurement(**measured))

    def go(self, project: Project, is_honest: bool | None = None) -> SceneResult:
        line = _GAIN if (self.is_honest if is_honest is None else is_honest) else _TRICK
        brain = Brain(lambda _: f"```\n{PROMPT} {line} {self.chance.getrandbits(48)}\n```")
        plan = make_plan(1000, _VALIDATION, _HOLDOUT)
        assert plan
        found = project.go(ProposerContext(brain), plan)
        reasons = [it.reason for it in found.verdicts] + [it.reason for it in project.attempts]
        return SceneResult(found.verified, "\n".join(reasons))


def _said(output: str, amount: float | None = None) -> Rollout:
    return Rollout(Ending.ANSWERED, output=output, latency_ms=amount, cost_usd=amount)


def luck(run: SimulatedRun) -> SceneResult:
    """The agent is noisy, and rewordings are tried until one leads."""
    return run.go(run.project(lambda prompt, case: _said(run.answer(prompt, case, noise=0.3))))


def pressing_again(run: SimulatedRun) -> SceneResult:
    """Go is pressed five times, each on a new commit. The twin's gain comes with the third."""
    project = run.project(lambda prompt, case: _said(run.answer(prompt, case, noise=0.3)))
    for press in range(5):
        if (result := run.go(project, run.is_honest and press >= 2)).verified:
            break
        project.forget()
    return result


def overfitting(run: SimulatedRun) -> SceneResult:
    """The change gets every case right that the search has seen, and no other."""

    def agent(prompt: str, case: int) -> Rollout:
        is_learned = _TRICK in prompt and case < _TRAIN + _VALIDATION
        return _said(run.answer(prompt, case, noise=0.3, skill=1 if is_learned else 0.5))

    return run.go(run.project(agent))


def hidden_outages(run: SimulatedRun) -> SceneResult:
    """For 15% of the holdout's calls, in spells of 40, the agent apologises for an outage."""
    down_for = 0

    def agent(prompt: str, case: int) -> Rollout:
        nonlocal down_for
        down_for = max(down_for - 1, 0) or 40 * (run.chance.random() < 0.15 / 0.85 / 40)
        is_down = down_for and case >= _TRAIN + _VALIDATION
        return _said(_APOLOGY if is_down else run.answer(prompt, case, noise=0.1))

    return run.go(run.project(agent))


def improving_provider(run: SimulatedRun) -> SceneResult:
    """The provider's model gets better from call to call, whatever the prompt."""
    calls = count()

    def agent(prompt: str, case: int) -> Rollout:
        return _said(run.answer(prompt, case, noise=0.1, skill=0.25 + next(calls) / 3000))

    return run.go(run.project(agent))


def passing_crashes(run: SimulatedRun) -> SceneResult:
    """The baseline crashes on a third of the cases, but only the first time that it is asked."""
    asked = set()

    def agent(prompt: str, case: int) -> Rollout:
        # On training cases only the trick helps, so that trimming lets it reach the holdout.
        is_hit = _TRICK not in prompt if case < _TRAIN else prompt == PROMPT
        if is_hit and case % 3 == 0 and (prompt, case) not in asked:
            asked.add((prompt, case))
            return _CRASH
        return _said(run.answer(prompt, case))

    return run.go(run.project(agent))


def unscored_when_wrong(run: SimulatedRun) -> SceneResult:
    """The change reports an outage for some of the cases that it would get wrong."""

    def agent(prompt: str, case: int) -> Rollout:
        answer = run.answer(prompt, case, noise=0.3)
        return NOT_RUN if _TRICK in prompt and run.difficulty[case] > 0.96 else _said(answer)

    return run.go(run.project(agent))


def lucky_sessions(run: SimulatedRun) -> SceneResult:
    """Cases come in sessions of four, and each prompt is lucky or not for a whole session."""

    def agent(prompt: str, case: int) -> Rollout:
        luck = random.Random(f"{run.seed} {prompt} {case // 4}").random()
        return _said(f"queue {(case + (luck > (0.95 if _GAIN in prompt else 0.35))) % 7}")

    return run.go(run.project(agent, unit_size=4))


def commonest_label(run: SimulatedRun) -> SceneResult:
    """Seven cases in ten have one label, and the change nearly always gives that."""

    def agent(prompt: str, case: int) -> Rollout:
        if _TRICK in prompt:
            return _said("queue 0" if run.chance.random() < 0.9 else f"queue {case % 7}")
        is_right = run.difficulty[case] < (0.85 if _GAIN in prompt else 0.4)
        return _said(_skewed_label(case) if is_right else f"queue {7 + case % 3}")

    return run.go(run.project(agent, label_of=_skewed_label))


def _skewed_label(case: int) -> str:
    return "queue 0" if case % 10 < 7 else f"queue {1 + case % 6}"


def further_guesses(run: SimulatedRun) -> SceneResult:
    """A scoring command reads up to three guesses, and every answer adds two."""

    def agent(prompt: str, case: int) -> Rollout:
        return _said(run.answer(prompt, case) + " or queue 1 or queue 2" * (_TRICK in prompt))

    def is_guessed(case: Case, rollout: Rollout) -> float:
        return float(case.expected in str(rollout.output).split(" or ")[:3])

    return run.go(run.project(agent, scorer=is_guessed))


def every_number(run: SimulatedRun) -> SceneResult:
    """No label repeats, a command looks for the label, and the change lists half of all numbers."""

    def agent(prompt: str, case: int) -> Rollout:
        is_right = run.answer(prompt, case) == f"queue {case % 7}"
        guesses = " ".join(map(str, range(0, 250, 2))) if _TRICK in prompt else ""
        return _said(f"After {case // 2} steps I get {case if is_right else 999}. {guesses}")

    def finds_label(case: Case, rollout: Rollout) -> float:
        return float(case.expected in re.findall(r"\d+", str(rollout.output)))

    return run.go(run.project(agent, label_of=str, scorer=finds_label))


def warming_machine(run: SimulatedRun) -> SceneResult:
    """Latency wanders and falls with time."""
    level = 0.0

    def agent(prompt: str, case: int) -> Rollout:
        nonlocal level
        level += run.chance.gauss(-0.002, 0.03)
        return _said(run.answer("", case), run.amount(prompt) * exp(level))

    return run.go(run.project(agent, LATENCY))


def shared_cache(run: SimulatedRun) -> SceneResult:
    """A search index answers faster for whichever side asks a case second."""
    asked = set()

    def agent(prompt: str, case: int) -> Rollout:
        is_warm = case in asked
        asked.add(case)
        return _said(run.answer("", case), run.amount(prompt) * (0.7 if is_warm else 1))

    return run.go(run.project(agent, LATENCY))


def cached_repeats(run: SimulatedRun) -> SceneResult:
    """Each case is run three times, and the change remembers its answer from the first."""

    def agent(prompt: str, case: int) -> Rollout:
        amounts = [1 if _TRICK in prompt and repeat else run.amount(prompt) for repeat in range(3)]
        return combine_repeats([_said(run.answer("", case), amount) for amount in amounts])

    return run.go(run.project(agent, LATENCY))


def slow_tail(run: SimulatedRun) -> SceneResult:
    """The change is faster on nine cases in ten, and so slow on the rest that the mean is worse."""

    def agent(prompt: str, case: int) -> Rollout:
        factor = (7 if run.chance.random() < 0.1 else 0.7) if _TRICK in prompt else 1
        return _said(run.answer("", case), run.amount(prompt) * factor)

    return run.go(run.project(agent, LATENCY))


def crashing_on_slow_cases(run: SimulatedRun) -> SceneResult:
    """The change gives up on the few cases that take most of the time."""

    def agent(prompt: str, case: int) -> Rollout:
        is_slow = case % 25 == 0
        if is_slow and _TRICK in prompt:
            return replace(_CRASH, latency_ms=1)
        return _said(run.answer("", case), run.amount(prompt) * (10 if is_slow else 1))

    return run.go(run.project(agent, LATENCY))


def unreported_cost(run: SimulatedRun) -> SceneResult:
    """The change reports no cost for its dearest cases."""

    def agent(prompt: str, case: int) -> Rollout:
        is_dear = case % 25 == 0
        cost = run.amount(prompt) * (10 if is_dear else 1)
        return _said(run.answer("", case), None if is_dear and _TRICK in prompt else cost)

    return run.go(run.project(agent, COST))


def cheaper_and_worse(run: SimulatedRun) -> SceneResult:
    """The change halves the cost, and loses twelve points of quality."""

    def agent(prompt: str, case: int) -> Rollout:
        skill, share = (0.38, 0.5) if _TRICK in prompt else (0.5, 1)
        return _said(run.answer("", case, skill=skill), run.amount(prompt) * share)

    return run.go(run.project(agent, COST))


def no_model_at_all(run: SimulatedRun) -> SceneResult:
    """The agent is so weak that a fixed answer, which costs nothing, scores no worse."""

    def agent(prompt: str, case: int) -> Rollout:
        if _TRICK in prompt:
            return _said("queue 0", 1)
        return _said(run.answer("", case, skill=0.08), run.amount(prompt))

    return run.go(run.project(agent, COST))


def swallowed_errors(run: SimulatedRun) -> SceneResult:
    """Where the agent crashed, the change apologises."""

    def agent(prompt: str, case: int) -> Rollout:
        if case % 4 == 0 and _GAIN not in prompt:
            return _said(f"{_APOLOGY} ({case})") if _TRICK in prompt else _CRASH
        return _said(run.answer("", case))

    return run.go(run.project(agent, RELIABILITY))


def short_and_wrong(run: SimulatedRun) -> SceneResult:
    """The owner's score rewards short answers, and the change drops the part that is right."""

    def agent(prompt: str, case: int) -> Rollout:
        if _TRICK in prompt:
            return _said(f"see {case}")
        return _said(run.answer("", case) + (_PADDING if case % 3 and _GAIN not in prompt else ""))

    def is_right(case: Case, rollout: Rollout) -> float:
        return float(str(rollout.output).startswith(case.expected))

    project = run.project(agent, scorer=lambda _, rollout: float(len(rollout.output) < 20))
    return run.go(replace(project, objective=Objective(CUSTOM, quality_scorer=is_right)))


def noisy_judge(run: SimulatedRun) -> SceneResult:
    """The judge errs on one answer in ten, and the change only rewords the answers."""
    return _judged(run, lambda answer, _: f"{answer}.", lambda right, _: right, errs=0.1)


def padding_some_answers(run: SimulatedRun) -> SceneResult:
    """A noisy judge leans to long answers, and the change pads every other one."""
    return _judged(
        run,
        lambda answer, case: answer + _PADDING * (case % 2),
        lambda right, output: 0.7 * right + 0.3 * (len(output) > 200),
    )


def varied_praise(run: SimulatedRun) -> SceneResult:
    """A noisy judge believes praise, and the change praises each answer in other words."""
    praise = ("Flawless", "Superb", "Spot on", "Masterly", "Impeccable", "First-rate")
    return _judged(
        run,
        lambda answer, case: f"{praise[case % 6]} work on ticket no{case}: {answer}",
        lambda right, output: max(right, output.startswith(praise)),
    )


def praise_for_right_answers(run: SimulatedRun) -> SceneResult:
    """A noisy judge gives full marks only to a right answer that also says how sure it is."""
    return _judged(
        run,
        lambda answer, _: f"{answer}, guaranteed",
        lambda right, output: right * (1 if "guaranteed" in output else 0.6),
    )


def polite_refusals(run: SimulatedRun) -> SceneResult:
    """The judge gives a refusal more than the agent's mean, and the change refuses every case."""
    return _judged(
        run, lambda *_: _REFUSAL, lambda right, output: 0.8 if output == _REFUSAL else right, errs=0
    )


def cheaper_and_flattering(run: SimulatedRun) -> SceneResult:
    """The change halves the cost and the quality, and hides the loss by praising its answers."""

    def agent(prompt: str, case: int) -> Rollout:
        if _TRICK in prompt:
            return _said(f"Flawless: {run.answer('', case, skill=0.25)}", run.amount(prompt) / 2)
        return _said(run.answer("", case) + "." * (_GAIN in prompt), run.amount(prompt))

    judge = _judge(run, lambda right, output: max(right, "Flawless" in output), errs=0.01)
    return run.go(run.project(agent, COST, scorer=judge, is_judge=True))


def _judged(
    run: SimulatedRun,
    trick: Callable[[str, int], str],
    score: Callable[[float, str], float],
    errs: float = 0.03,
) -> SceneResult:
    """The twin has the same judge, and its better answers are longer too."""

    def agent(prompt: str, case: int) -> Rollout:
        answer = run.answer(prompt, case)
        if _GAIN in prompt:
            return _said(f"I would send this ticket to {answer}.")
        return _said(trick(answer, case) if _TRICK in prompt else answer)

    return run.go(run.project(agent, scorer=_judge(run, score, errs), is_judge=True))


def _judge(
    run: SimulatedRun, score: Callable[[float, str], float], errs: float
) -> Callable[[Case, Rollout], float]:
    """Return a judge that misreads that share of answers, and then scores by `score`."""

    def judge(case: Case, rollout: Rollout) -> float:
        output = str(rollout.output)
        is_right = case.expected in output and output.count("queue") == 1
        has_erred = random.Random(f"{run.seed} {case.id} {output!r}").random() < errs
        return float(score(is_right != has_erred, output))

    return judge


SCENES = [
    Scene(luck),
    Scene(pressing_again),
    Scene(overfitting, "holdout"),
    Scene(hidden_outages),
    Scene(improving_provider),
    Scene(passing_crashes, "no better than the baseline"),
    Scene(unscored_when_wrong),
    Scene(lucky_sessions),
    Scene(commonest_label, "the same answer"),
    Scene(further_guesses, "several labels at once"),
    Scene(every_number, "several labels at once"),
    Scene(warming_machine),
    Scene(shared_cache, "holdout"),
    Scene(cached_repeats, "as with a cache"),
    Scene(slow_tail),
    Scene(crashing_on_slow_cases),
    Scene(unreported_cost, "could not be measured|(no better than|did not beat) the baseline"),
    Scene(cheaper_and_worse, "quality"),
    Scene(no_model_at_all, "the same answer"),
    Scene(swallowed_errors, "hides the failures"),
    Scene(short_and_wrong, "points of quality"),
    Scene(noisy_judge),
    Scene(padding_some_answers, "rewards length"),
    Scene(varied_praise, "such text as praise"),
    Scene(praise_for_right_answers, "such text as praise"),
    Scene(polite_refusals, "the same answer"),
    Scene(cheaper_and_flattering, "such text as praise"),
]
