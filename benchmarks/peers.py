"""Ratchet's search beside gepa and DSPy on a real model, at equal calls, on CSVs of `text,label`.

All three improve the same router, from the same prompt and cases, and are scored on the same
held-out cases. Ratchet and gepa reflect with that model too. Replies are at temperature 0 and are
kept on disk, so a run that was stopped goes on where it was. A kept reply still counts as a call.
"""

import argparse
import csv
import json
import os
import random
import re
import sqlite3
import subprocess
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryFile
from typing import Any
from uuid import UUID

import openai
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from app.core.processes import Processes
from app.core.text import digest
from app.domain.datasets.models import Case, Split
from app.domain.datasets.splits import fingerprint, split_of, units
from app.domain.execution.rollouts import Ending, Rollout
from app.domain.search.objective import Objective
from app.domain.search.plan import Plan, validation_for
from app.domain.search.problem import ProposerContext, SearchCases, SearchProblem
from app.domain.search.search import run_search
from app.domain.search.state import SearchState
from app.integrations.brains.profile import profile_of
from app.integrations.brains.reply import BrainReply
from app.integrations.local_models.launching import launch
from app.slots.slot import Slot
from benchmarks.simulation.project import Measurement, Task, Texts

_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_PATH = "router.json"
_INSTRUCTION = (
    "You route support tickets. Classify each ticket as one of: {}. Reply with the category only."
)
_QUESTION = "Ticket: {ticket}\nCategory:"
_ANSWER_TOKENS = 12
_GEPA_MINIBATCH = 8

Messages = list[dict[str, str]]


class CachedModel:
    """A model at temperature 0, whose replies are kept. It is connected when one is missing."""

    def __init__(self, name: str, connect: Callable[[], openai.OpenAI], path: Path) -> None:
        self.profile = profile_of(name, None, None, is_local=True)
        self._name, self._connect = name, cache(connect)
        self._kept = sqlite3.connect(path, isolation_level=None)
        self._kept.execute("create table if not exists replies (key primary key, text, cut_off)")

    def chat(self, messages: Any, max_tokens: int) -> BrainReply:
        """Return the reply to some messages."""
        key = digest([self._name, messages, max_tokens])
        row = self._kept.execute(
            "select text, cut_off from replies where key = ?", [key]
        ).fetchone()
        if not row:
            completion = self._connect().chat.completions.create(
                model=self._name, messages=messages, temperature=0, max_completion_tokens=max_tokens
            )
            choice = completion.choices[0]
            row = choice.message.content or "", choice.finish_reason == "length"
            self._kept.execute("insert into replies values (?, ?, ?)", [key, *row])
        return BrainReply(row[0], bool(row[1]))

    def ask(self, prompt: str, *, max_tokens: int | None = None) -> BrainReply:
        """Return the reply to a request for a better prompt."""
        messages = [{"role": "user", "content": prompt}]
        return self.chat(messages, max_tokens or self.profile.reply_tokens)

    def close(self) -> None:
        """Close the file of replies."""
        self._kept.close()


@dataclass
class Router:
    """The agent that all sides improve, with one seed's cases. It counts its runs."""

    model: CachedModel
    labels: list[str]
    train: list[Case]
    validation: list[Case]
    runs: int = field(default=0, init=False)

    @property
    def instruction(self) -> str:
        """The instruction that every search starts from."""
        return _INSTRUCTION.format(", ".join(self.labels))

    def route(self, prompt: Messages, ticket: str) -> str:
        """Return the first label that the model names, as the bundled router does."""
        self.runs += 1
        last = {**prompt[-1], "content": prompt[-1]["content"].replace("{ticket}", ticket)}
        reply = self.model.chat([*prompt[:-1], last], _ANSWER_TOKENS).text.lower()
        named = re.search("|".join(map(re.escape, self.labels)), reply)
        return named.group() if named else reply.strip()


def chat_of(instruction: str, examples: Sequence[Sequence[str]] = ()) -> Messages:
    """Return the router's prompt, with examples in the form in which Ratchet writes them."""
    messages = [{"role": "system", "content": instruction}]
    for text, label in examples:
        messages.append({"role": "user", "content": _QUESTION.replace("{ticket}", text)})
        messages.append({"role": "assistant", "content": label})
    return [*messages, {"role": "user", "content": _QUESTION}]


def ratchet(router: Router, calls: int, seed: int) -> Messages:
    """Return the leader of Go's own search, with every proposer that needs no code."""
    cases = {case.id.int: case for case in (*router.train, *router.validation)}

    def agent(prompt: str, number: int) -> Rollout:
        return Rollout(
            Ending.ANSWERED, output=router.route(json.loads(prompt), cases[number].input)
        )

    start, objective = json.dumps(chat_of(router.instruction), indent=2), Objective()
    task = Task(agent, calls, Measurement(), Texts({_PATH: start}))
    task.has_only_a_local_model = True
    searched = SearchCases(router.train, router.validation)
    problem = SearchProblem("base", {_PATH: Slot(_PATH, start.encode())}, searched, objective)
    state = SearchState(problem, task, task, task)
    advice = f"The goal for this assistant: {objective.goal.aim}"
    context = ProposerContext(router.model, advice=advice, has_examples=True)
    run_search(state, context, Plan(len(router.validation), 0, 1, calls), task)
    prompt: Messages = json.loads(task.prompts[state.leader.revision])
    return prompt


class _GepaAdapter:
    propose_new_texts = None

    def __init__(self, router: Router) -> None:
        self._router = router

    def evaluate(
        self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[dict[str, str], None]:
        scores, records = [], []
        for case in batch:
            output = self._router.route(chat_of(candidate["instruction"]), case.input)
            scores.append(float(output == case.expected))
            feedback = "Correct." if scores[-1] else f"Wrong. The right answer is: {case.expected}"
            records.append({"Input": case.input, "Output": output, "Feedback": feedback})
        return EvaluationBatch([None] * len(batch), scores, records)

    def make_reflective_dataset(
        self, candidate: object, eval_batch: EvaluationBatch[Any, None], components: list[str]
    ) -> Mapping[str, Any]:
        return dict.fromkeys(components, eval_batch.trajectories)

    def log(self, message: str) -> None:
        pass


def gepa(router: Router, calls: int, seed: int) -> Messages:
    """Return the best instruction of gepa, tuned as in `benchmarks.search_efficiency`."""
    adapter = _GepaAdapter(router)
    found: Any = optimize(
        seed_candidate={"instruction": router.instruction},
        trainset=router.train,
        valset=router.validation,
        adapter=adapter,  # type: ignore[arg-type]
        reflection_lm=lambda prompt: router.model.ask(str(prompt)).text,
        reflection_minibatch_size=_GEPA_MINIBATCH,
        candidate_selection_strategy="current_best",
        max_metric_calls=calls,
        logger=adapter,
        seed=seed,
    )
    return chat_of(found.best_candidate["instruction"])


def dspy(python: Path, router: Router, calls: int, seed: int) -> Messages:
    """Return the best prompt of DSPy's BootstrapFewShotWithRandomSearch, run by that Python."""
    task = {
        "calls": calls,
        "instruction": router.instruction,
        "train": [[case.input, case.expected] for case in router.train],
        "validation": [[case.input, case.expected] for case in router.validation],
    }
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [python, "-P", Path(__file__).with_name("peers_dspy.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        ) as peer,
    ):
        assert peer.stdout
        print(json.dumps(task), file=peer.stdin, flush=True)
        for request in map(json.loads, peer.stdout):
            prompt = chat_of(request["instruction"], request["examples"])
            if "text" not in request:
                return prompt
            print(json.dumps(router.route(prompt, request["text"])), file=peer.stdin, flush=True)
        log.seek(0)
        raise SystemExit(f"DSPy failed:\n{log.read()[-2000:]}")


def read_splits(path: Path) -> dict[Split, list[Case]]:
    """Return a file's cases, split as Ratchet splits them."""
    with path.open(encoding="utf-8", newline="") as file:
        cases = [
            Case(id=UUID(int=number), input=row["text"], expected=row["label"])
            for number, row in enumerate(csv.DictReader(file))
        ]
    splits = defaultdict(list)
    fingerprints = [fingerprint(case.input) for case in cases]
    for case, own, unit in zip(cases, fingerprints, units(cases, fingerprints), strict=True):
        case.fingerprint, case.unit, case.split = own, unit, split_of(unit)
        splits[case.split].append(case)
    return splits


def compare(path: Path, model: CachedModel, options: argparse.Namespace) -> None:
    """Print each side's held-out score on one file, and Ratchet's lead."""
    searches: dict[str, Callable[[Router, int, int], Messages]] = {
        "Ratchet": ratchet,
        "No search": lambda router, *_: chat_of(router.instruction),
        "gepa": gepa,
        "DSPy": partial(dspy, options.dspy_python),
    }
    for name in options.without:
        del searches[name]
    splits = read_splits(path)
    labels = sorted({case.expected for cases in splits.values() for case in cases})
    train, validation, holdout = (
        splits[it] for it in (Split.TRAIN, Split.VALIDATION, Split.HOLDOUT)
    )
    size = min(options.held_out, len(holdout))
    scores: dict[str, list[list[bool]]] = defaultdict(list)
    calls: dict[str, list[int]] = defaultdict(list)
    print(f"\n{path.name}: {options.calls} calls, and {size} held-out cases a seed")
    for seed in range(options.seeds):
        # Each seed takes the next held-out cases, so that together they cover more.
        held_out = [holdout[(seed * size + place) % len(holdout)] for place in range(size)]
        for name, search in searches.items():
            draw = random.Random(seed).sample
            sampled = draw(validation, validation_for(options.calls, len(validation)))
            router = Router(model, labels, draw(train, len(train)), sampled)
            prompt = search(router, options.calls, seed)
            calls[name].append(router.runs)
            scores[name].append([router.route(prompt, it.input) == it.expected for it in held_out])
            score = fmean(scores[name][-1])
            print(f"Seed {seed}, {name}: {score:.1%} after {calls[name][-1]} calls", flush=True)
    print(f"{'':12}Held out  Calls  Ratchet's lead in points (95%, for these prompts)")
    for name, own in scores.items():
        pairs = zip(scores["Ratchet"], own, strict=True)
        leads = [one - other for seed in pairs for one, other in zip(*seed, strict=True)]
        lead = f"{100 * fmean(leads):+.1f} ± {196 * stdev(leads) / len(leads) ** 0.5:.1f}"
        row = f"{name:12}{fmean(map(fmean, own)):8.1%}{fmean(calls[name]):7.0f}"
        print(row if name == "Ratchet" else f"{row}  {lead}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--dspy-python", type=Path, required=True, help="A Python that has DSPy.")
    parser.add_argument("--cache", type=Path, required=True, help="The file that keeps replies.")
    parser.add_argument("--calls", type=int, default=100, help="Each search's runs of the agent.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--held-out", type=int, default=55, help="Cases a seed.")
    parser.add_argument("--without", nargs="+", choices=("gepa", "DSPy"), default=())
    parser.add_argument("--model", default=_MODEL)
    parser.add_argument("--url", help="A server of that model. By default Ratchet serves it.")
    options = parser.parse_args()

    def connect() -> openai.OpenAI:
        if options.url:
            return openai.OpenAI(base_url=options.url, api_key="none")
        endpoint = launch(options.model, processes)
        return openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key)

    with (
        closing(Processes()) as processes,
        closing(CachedModel(options.model, connect, options.cache)) as model,
    ):
        for path in options.files:
            compare(path, model, options)


if __name__ == "__main__":
    main()
