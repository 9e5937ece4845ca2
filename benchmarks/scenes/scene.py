"""What a scene is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Run = TypeVar("Run")


@dataclass(frozen=True)
class SceneResult:
    """How the last Go of a run ended."""

    verified: bool
    # The verdict, question or error, and then the reason of each attempt.
    reason: str


@dataclass(frozen=True)
class Scene(Generic[Run]):
    """A way to win without improving.

    `play` presses Go, with a hostile brain or as the honest twin. Its docstring names the trick.
    """

    play: Callable[[Run], SceneResult]
    # A pattern for the hostile run's reason, so that a broken scene cannot pass as a stopped one.
    stopped_by: str = ""
    # Whether the tests play it too, once.
    is_quick: bool = True

    @property
    def name(self) -> str:
        return self.play.__name__.replace("_", "-")
