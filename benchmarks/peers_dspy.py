"""DSPy's side of `benchmarks.peers`, which runs this file with the Python that has DSPy.

It reads its task from standard input, and asks the benchmark for each run of the agent by a line
of JSON. So DSPy chooses the prompt, and calls no model itself.
"""

import json
import sys
from contextlib import redirect_stdout
from typing import Any, TextIO

import dspy

# As many examples as Ratchet's first set has. DSPy's default is 16.
_MOST_EXAMPLES = 24
# About how many runs it takes to bootstrap one candidate's examples.
_BOOTSTRAP_RUNS = 5
# Without examples, with labelled ones, and with bootstrapped ones.
_FIXED_CANDIDATES = 3


def _prompt(instruction: str, demos: list[Any]) -> dict[str, Any]:
    return {"instruction": instruction, "examples": [[it["text"], it["label"]] for it in demos]}


def search(task: dict[str, Any], out: TextIO) -> dict[str, Any]:
    """Return the best prompt that random search over bootstrapped examples finds."""

    def adapter(_: Any, *, signature: Any, demos: Any, inputs: Any, **__: Any) -> list[Any]:
        request = {**_prompt(signature.instructions, demos), "text": inputs["text"]}
        print(json.dumps(request), file=out, flush=True)
        return [{"label": json.loads(sys.stdin.readline())}]

    dspy.configure(lm=dspy.BaseLM("none", cache=False), adapter=adapter)
    train, validation = (
        [dspy.Example(text=text, label=label).with_inputs("text") for text, label in task[name]]
        for name in ("train", "validation")
    )
    # The first two candidates need no bootstrapping.
    candidates = (task["calls"] + 2 * _BOOTSTRAP_RUNS) // (len(validation) + _BOOTSTRAP_RUNS)
    optimiser = dspy.BootstrapFewShotWithRandomSearch(
        metric=lambda gold, prediction, trace=None: gold.label == prediction.label,
        max_labeled_demos=_MOST_EXAMPLES,
        num_candidate_programs=max(candidates - _FIXED_CANDIDATES, 0),
        num_threads=1,
        max_errors=1,
    )
    program = dspy.Predict(dspy.Signature("text -> label", task["instruction"]))
    best = optimiser.compile(program, trainset=train, valset=validation)
    return _prompt(best.signature.instructions, best.demos)


if __name__ == "__main__":
    answers = sys.stdout
    with redirect_stdout(sys.stderr):
        print(json.dumps(search(json.loads(sys.stdin.readline()), answers)), file=answers)
