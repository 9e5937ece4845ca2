"""The regression checks that guard an agent, and the languages in which they are written."""

from dataclasses import dataclass
from importlib.resources import files
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.regressions import harnesses
from app.domain.regressions.models import RegressionCheck

# Every file of a check starts so, and no edit may write such a file.
CHECK_PREFIX = "ratchet_check"


@dataclass(frozen=True)
class FrozenCheck:
    """A regression check as a task runs it: its files, and the command that starts it."""

    id: str
    title: str
    command: str
    files: dict[str, str]
    runs: int = 1


def checks_of(session: Session, agent_id: UUID) -> list[FrozenCheck]:
    """Return an agent's checks that are not retired, also those whose bug is still there."""
    in_force = select(RegressionCheck).where(
        RegressionCheck.agent_id == agent_id, RegressionCheck.retired_at.is_(None)
    )
    return [
        FrozenCheck(str(check.id), check.title, check.command, check.files, check.runs)
        for check in session.scalars(in_force.order_by(RegressionCheck.position))
    ]


def retire_regression_check(
    session: Session, check_id: UUID, person: str, note: str | None
) -> RegressionCheck:
    """Retire a check. Retiring it again changes nothing."""
    check = RegressionCheck.get(session, check_id, lock=True)
    if check.retired_at is None:
        check.retired_at, check.retired_by, check.retirement_note = clock.now(), person, note
    return check


@dataclass(frozen=True)
class CheckLanguage:
    """A language in which a check can be written."""

    name: str
    suffix: str
    # What may stand after the ``` of its code.
    tags: tuple[str, ...]
    # Those of the project's files that it can import.
    imports: tuple[str, ...]
    example: str
    # Code that fails as soon as it is loaded.
    broken: bytes

    @property
    def check_file(self) -> str:
        """The name of the file that the brain writes."""
        return f"{CHECK_PREFIX}{self.suffix}"

    @property
    def runner_file(self) -> str:
        """The name of the file that calls the check."""
        return f"{CHECK_PREFIX}_runner{self.suffix}"

    def files(self, code: str) -> dict[str, str]:
        """Return the check and its runner, by file name."""
        runner = files(harnesses).joinpath(self.runner_file).read_text(encoding="utf-8")
        return {self.check_file: code, self.runner_file: runner}


PYTHON = CheckLanguage(
    "python",
    ".py",
    ("python", "python3", "py"),
    (".py",),
    """\
from shop.tools import total

WORKS = {"prices": [2, 3], "expected": 5}
FAILS = {"prices": [2, -3], "expected": -1}

def check(example):  # or async def
    got = total(example["prices"])
    assert got == example["expected"], f"wrong total: {got}"
""",
    b'raise RuntimeError("broken on purpose")\n',
)
NODE = CheckLanguage(
    "javascript",
    ".mjs",
    ("javascript", "js", "mjs", "node"),
    (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx"),
    """\
// An ES module. Give each import its real file extension.
import assert from "node:assert/strict";
import { total } from "./shop/tools.js";

export const WORKS = { prices: [2, 3], expected: 5 };
export const FAILS = { prices: [2, -3], expected: -1 };

export async function check(example) {
  const got = await total(example.prices);
  assert.equal(got, example.expected, `wrong total: ${got}`);
}
""",
    b'throw new Error("broken on purpose");\n',
)
LANGUAGES = (PYTHON, NODE)
