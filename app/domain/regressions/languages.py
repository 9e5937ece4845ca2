"""The languages in which a check can be written, and how each is run."""

from dataclasses import dataclass
from importlib.resources import files

from app.domain.regressions import harnesses
from app.domain.regressions.checks import CHECK_PREFIX


@dataclass(frozen=True)
class CheckLanguage:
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
        return f"{CHECK_PREFIX}{self.suffix}"

    @property
    def runner_file(self) -> str:
        return f"{CHECK_PREFIX}_runner{self.suffix}"

    def files(self, code: str) -> dict[str, str]:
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
