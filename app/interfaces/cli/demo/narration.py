"""What the demo prints around Go's own report."""

import shlex
import shutil
import sys

from rich.table import Table

from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import out, plain

_STEPS = 3
_VERDICT_STYLES = {"improved": "bold green", "regressed": "bold red", "no_material_change": "bold"}


def say(text: str, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=not out.is_terminal)


def heading(step: int, title: str) -> None:
    say(f"\nStep {step} of {_STEPS}: {title}", "bold cyan")


def show_verdict(comparison: Json) -> None:
    columns = "The demo's traffic", "Right queue", "Interval"
    table = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for name, side in (("Old", comparison["reference"]), ("New", comparison["current"])):
        if side["n"]:
            limits = f"{side['low']:.1%} to {side['high']:.1%} (95%)"
            table.add_row(f"{name}, {side['n']} traces", f"{side['estimate']:.1%}", limits)
    if None not in (difference := comparison["difference"]).values():
        gain, low, high = (f"{100 * difference[end]:+.1f}" for end in ("estimate", "low", "high"))
        table.add_row("Difference", f"{gain} points", f"{low} to {high} (widened for many looks)")
    out.print("", table, "", soft_wrap=False)
    verdict = comparison["verdict"]
    title = plain(
        f"Production verdict: {verdict.replace('_', ' ')}. ",
        _VERDICT_STYLES.get(verdict, "bold yellow"),
    )
    reasons = plain(" ".join(comparison["reasons"]))
    out.print(title, reasons, sep="", soft_wrap=not out.is_terminal)
    if verdict == "insufficient_evidence":
        say("The demo has no more tickets. On real traffic, the monitor would go on checking.")
    say(comparison["caveat"], "dim")


def show_lesson(lesson: Json, is_changed: bool) -> None:
    say(f"\nThe lesson, version {lesson['version']}: {lesson['title']}", "bold")
    say(lesson["text"].replace("\n\n\n", "\n\n").strip())
    if is_changed:
        say("Later searches can recall it.", "dim")
    else:
        say("Only `improved` or `regressed` adds a version, so this verdict added none.", "dim")


def show_way_on(lead: str, options: str) -> None:
    say(f"\n{lead}")
    out.print(plain(f"  {_ratchet()} demo {options}", "bold"))


def show_ending(page: str) -> None:
    ratchet = _ratchet()
    say("\nTo do this on your own agent:", "bold")
    out.print(
        plain(f"""\
  1. Run: {ratchet} optimize path/to/your/project
     It finds the agent, drafts a runner and a scorer, and asks when it is stuck.
  2. Give it real cases: 100 or more in a CSV with `input` and `expected`.
  3. `{ratchet} status` shows how to send it traces from production.""")
    )
    out.print(plain(f"\nThe web admin has all of this: {page}", "bold"))
    say(f"`{ratchet} open` signs you in.")
    show_how_to_stop()


def show_how_to_stop() -> None:
    out.print(plain(f"Ratchet keeps running until you run: {_ratchet()} down"))


def _ratchet() -> str:
    return "ratchet" if shutil.which("ratchet") else shlex.quote(sys.argv[0])
