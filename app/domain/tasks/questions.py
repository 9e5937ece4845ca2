"""What a task asks a person when it cannot go on."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    # Answers that are allowed, each with what it means. Without any, all are.
    choices: dict[str, str] = field(default_factory=dict)


class NeedsInput(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


def answer_step(key: str) -> str:
    """An answer is stored as a step, so a resumed task finds it like any finished work."""
    return f"answer: {key}"
