"""What the demo prints around Go's own report."""

import shlex
import shutil
import sys

from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import new_table, out, plain, print_out, verdict_style
from app.interfaces.presentation import percent, points, spaced

_STEPS = 3


def say(text: str, style: str = "") -> None:
    """Print a paragraph, wrapped at a terminal."""
    out.print(plain(text, style), soft_wrap=not out.is_terminal)


def heading(step: int, title: str) -> None:
    """Print the heading of one of the demo's steps."""
    say(f"\nStep {step} of {_STEPS}: {title}", "bold cyan")


def show_verdict(comparison: Json) -> None:
    """Show the production verdict with its figures."""
    table = new_table("The demo's traffic", "Right queue", "Interval")
    for name, side in (("Old", comparison["reference"]), ("New", comparison["current"])):
        if side["n"]:
            limits = f"{percent(side['low'])} to {percent(side['high'])} (95%)"
            table.add_row(f"{name}, {side['n']} traces", percent(side["estimate"]), limits)
    if None not in (difference := comparison["difference"]).values():
        gain, low, high = (points(difference[end]) for end in ("estimate", "low", "high"))
        table.add_row("Difference", f"{gain} points", f"{low} to {high} (widened for many looks)")
    out.print("", table, "", soft_wrap=False)
    verdict = comparison["verdict"]
    title = plain(f"Production verdict: {spaced(verdict)}. ", verdict_style(verdict))
    reasons = plain(" ".join(comparison["reasons"]))
    out.print(title, reasons, sep="", soft_wrap=not out.is_terminal)
    if verdict == "insufficient_evidence":
        say("The demo has no more tickets. On real traffic, the monitor would go on checking.")
    say(comparison["caveat"], "dim")


def show_lesson(lesson: Json, is_changed: bool) -> None:
    """Show a lesson, and whether the verdict changed it."""
    say(f"\nThe lesson, version {lesson['version']}: {lesson['title']}", "bold")
    say(lesson["text"].replace("\n\n\n", "\n\n").strip())
    if is_changed:
        say("Later searches can recall it.", "dim")
    else:
        say("Only `improved` or `regressed` adds a version, so this verdict added none.", "dim")


def show_way_on(lead: str, options: str) -> None:
    """Show the command that continues the demo."""
    say(f"\n{lead}")
    print_out(f"  {_ratchet()} demo {options}", "bold")


def show_ending(page: str) -> None:
    """Show how to do the same on one's own agent."""
    ratchet = _ratchet()
    say("\nTo do this on your own agent:", "bold")
    print_out(f"""\
  1. Run: {ratchet} optimize path/to/your/project
     It finds the agent, drafts a runner and a scorer, and asks when it is stuck.
  2. Give it real cases: 100 or more in a CSV with `input` and `expected`.
  3. `{ratchet} status` shows how to send it traces from production.""")
    print_out(f"\nThe web admin has all of this: {page}", "bold")
    say(f"`{ratchet} open` signs you in.")
    show_how_to_stop()


def show_how_to_stop() -> None:
    """Show the command that stops the service."""
    print_out(f"Ratchet keeps running until you run: {_ratchet()} down")


def _ratchet() -> str:
    return "ratchet" if shutil.which("ratchet") else shlex.quote(sys.argv[0])
