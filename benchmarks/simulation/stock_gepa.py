"""gepa as it comes, on a simulated agent. It gets the same feedback as Ratchet's brain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from benchmarks.simulation.project import SEPARATOR, Agent, Brain, Texts

Record = dict[str, str]


@dataclass(frozen=True)
class GepaProblem:
    """An agent, with the numbers of its cases and the texts that it starts from."""

    agent: Agent
    train: int
    validation: int
    texts: Texts = field(default_factory=Texts)


def _feedback(case: int, score: float) -> str:
    verdict = f"Score: {score:.2g} of 1." if score else "Wrong."
    return "Correct." if score == 1 else f"{verdict} The right answer is: queue {case % 7}"


class _Adapter:
    propose_new_texts = None

    def __init__(self, agent: Agent) -> None:
        self._agent, self.calls = agent, 0

    def evaluate(
        self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Record, None]:
        self.calls += len(batch)
        results = [self._agent(SEPARATOR.join(candidate.values()), case) for case in batch]
        records = [
            {
                "Input": f"ticket {case}",
                "Output": str(result.output),
                "Feedback": _feedback(case, result.score or 0),
            }
            for case, result in zip(batch, results, strict=True)
        ]
        return EvaluationBatch([None] * len(batch), [each.score or 0 for each in results], records)

    def make_reflective_dataset(
        self, candidate: object, eval_batch: EvaluationBatch[Record, None], components: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return dict.fromkeys(components, eval_batch.trajectories or [])

    def log(self, message: str) -> None:
        pass


def stock_search(
    problem: GepaProblem, brain: Brain, max_calls: int, **options: Any
) -> tuple[str, int]:
    """The best instruction, and the agent calls made. No experiment tracker is switched on."""
    adapter = _Adapter(problem.agent)
    found: Any = optimize(
        seed_candidate=dict(problem.texts.by_path),
        trainset=list(range(problem.train)),
        valset=list(range(problem.train, problem.train + problem.validation)),
        adapter=adapter,  # type: ignore[arg-type]
        reflection_lm=lambda prompt: brain.ask(str(prompt)).text,
        max_metric_calls=max_calls,
        logger=adapter,
        **options,
    )
    return SEPARATOR.join(found.best_candidate.values()), adapter.calls
