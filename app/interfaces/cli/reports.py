"""Shows how a task ended. For Go and Fix: the attempts, the diff, the scores and the verdict."""

import shlex
from pathlib import Path

from app.config import CONFIG_FILE
from app.core.diffs import diff_lines
from app.core.errors import RatchetError
from app.core.settings import settings
from app.core.text import as_text, counted, one_line, shorten
from app.integrations.git import find_checkout
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.issues import show_assessment
from app.interfaces.cli.terminal import new_table, out, plain, print_diff, print_json, print_out
from app.interfaces.presentation import (
    Measure,
    duration,
    measure_of,
    percent,
    points,
    short_id,
    spaced,
    usd,
    verdict,
)

_DIFF_LINES = 60
_CASES_SHOWN = 3
_GUARDRAIL_STATES = {True: "holds", False: "broken", None: "unknown"}
_COLUMNS = {
    "score": "Custom score",
    "quality": "Quality",
    **{each.field: each.name for each in map(measure_of, ("reliability", "latency", "cost"))},
}


def report_task(client: Client, task: Json, as_json: bool) -> None:
    """Show a task that has stopped, and raise unless it succeeded."""
    if as_json:
        print_json(task)
    if task["state"] != "succeeded":
        raise RatchetError(_why_stopped(task))
    if task["kind"] in ("optimize", "fix") and not as_json:
        _show_report(client, task)
    if task["kind"] == "assess" and not as_json:
        show_assessment(client, task)


def spend(spent: Json) -> str:
    """Return a sentence on what a task spent."""
    cost = "" if spent["cost_usd"] is None else f", {usd(spent['cost_usd'])} in known costs"
    unpriced = sum(each["unpriced_calls"] for each in (spent["by_kind"] or {}).values())
    if unpriced and spent["tokens"]:
        cost += f". The cost of {counted(unpriced, 'call')} is unknown"
    calls = (
        f"{counted(spent['calls'], 'agent call')}, {counted(spent['brain_calls'], 'model call')}"
    )
    return f"Spent: {calls}, {spent['seconds']:.0f} s{cost}."


def _why_stopped(task: Json) -> str:
    if question := task["question"]:
        choices = [f"  {choice}  {meaning}" for choice, meaning in question["choices"].items()]
        return "\n".join(
            [question["text"], *choices, f"Run: ratchet tasks answer {task['id']} ANSWER"]
        )
    next_step = f"\nRun: ratchet tasks resume {task['id']}" if "resume" in task["actions"] else ""
    return str(task["error"] or f"The task is {task['state']}.") + next_step


def _show_report(client: Client, task: Json) -> None:
    result, is_repair = task["result"], task["kind"] == "fix"
    if is_repair:
        _show_repair(client, task)
    else:
        _show_attempts(client.all(f"/api/tasks/{task['id']}/attempts"), measure_of(result["goal"]))
    improvement = result["improvement_id"] and client.get(
        f"/api/improvements/{result['improvement_id']}"
    )
    if improvement:
        _show_diff(improvement)
    if improvement and not is_repair:
        _show_holdout(result["holdout"])
        show_breakdown(result, "Baseline", "Candidate")
        _show_trade_off(result["trade_off"], result["goal"])
        _show_cases(client, improvement)
    if not is_repair:
        _show_draft(task)
    verified = result["outcome"] == "verified"
    title = plain(f"{verdict(verified)}. ", "bold green" if verified else "bold yellow")
    out.print("\n", title, plain(result["reason"]), sep="", soft_wrap=not out.is_terminal)
    for note in result["notes"]:
        out.print(plain(f"Note: {note}"), soft_wrap=not out.is_terminal)
    print_out(spend(task["spent"]), "dim")
    if verified:
        _deliver(client, improvement)


def _show_repair(client: Client, task: Json) -> None:
    result = task["result"]
    if result["check_id"]:
        check = client.get(f"/api/checks/{result['check_id']}")
        print_out(f"\nRegression check: {check['title']}", "bold")
        print_out(f"  On the baseline: {check['failure'].splitlines()[0]}")
        print_out(f"  To read it: ratchet checks show {short_id(check['id'])}", "dim")
    if attempts := client.all(f"/api/tasks/{task['id']}/attempts"):
        print_out("\nAttempts", "bold")
    for attempt in attempts:
        what = f"{attempt['proposer'].capitalize()}: {attempt['summary']}"
        print_out(f"  {attempt['number']}. {what}")
        print_out(f"     {attempt['reason'].splitlines()[0].rstrip(':')}", "dim")
    if result["improvement_id"]:
        repair = client.get(f"/api/improvements/{result['improvement_id']}")["repair"]
        if repair["guardrails"]:
            print_out("\nGuardrails", "bold")
        for each in repair["guardrails"]:
            state, detail = _GUARDRAIL_STATES[each["holds"]], each["detail"].splitlines()[0]
            line = f"  {state:<7}  {each['name']}: {detail}"
            print_out(line, "" if each["holds"] else "yellow")


def _show_attempts(attempts: list[Json], measure: Measure) -> None:
    if not attempts:
        return
    table = new_table("Attempt", "Change", "Validation", "Outcome")
    for attempt in attempts:
        value = (attempt["validation"] or {}).get(measure.field)
        cases = f"{'on' if measure.is_amount else 'of'} {attempt['validation_cases']}"
        table.add_row(
            str(attempt["number"]),
            plain(attempt["summary"]),
            "" if value is None else f"{_shown(measure.field, value, 0)} {cases}",
            plain(
                "Finalist" if attempt["status"] == "finalist" else attempt["reason"].split("\n")[0]
            ),
        )
    out.print("", table, soft_wrap=False)


def _show_diff(improvement: Json) -> None:
    print_out(f"\nThe change: {improvement['summary']}", "bold")
    lines = diff_lines(improvement["patch"])
    # On a screen a long diff would push the attempts out of sight.
    shown = lines[:_DIFF_LINES] if out.is_terminal and improvement["verified"] else lines
    print_diff(shown)
    if len(shown) < len(lines):
        print_out(f"… and {counted(len(lines) - len(shown), 'more line')} in the patch", "dim")


def _show_holdout(holdout: Json) -> None:
    if holdout["gain"] is None:
        return
    measure = measure_of(holdout["goal"])
    field, is_amount = measure.field, measure.is_amount
    table = new_table(f"Holdout, {holdout['cases']} cases", measure.name, "95% interval")
    for side in ("baseline", "candidate"):
        mean = {name: _shown(field, value) for name, value in holdout[f"{side}_interval"].items()}
        table.add_row(side.title(), mean["estimate"], f"{mean['low']} to {mean['high']}")
    gain = {
        name: _shown(field, value) if is_amount else points(value)
        for name, value in holdout["gain"].items()
    }
    table.add_row(
        f"{'Saved' if is_amount else 'Gain'} (won {holdout['won']}, lost {holdout['lost']})",
        gain["estimate"] + ("" if is_amount else " points"),
        f"{gain['low']} to {gain['high']}",
    )
    if (guardrail := holdout["guardrail"]) and guardrail["change"] is not None:
        table.add_row(
            "Quality" if holdout["quality_basis"] == "scores" else "Quality, unscored",
            f"{points(guardrail['change'])} points",
            f"at least {points(guardrail['lower_bound'])}",
        )
    out.print("", table, soft_wrap=False)


def show_breakdown(result: Json, baseline: str, candidate: str) -> None:
    """Show a result's scores by tag and its pass^k, under these names for the two sides."""
    names = {"baseline": baseline, "score": candidate} if baseline else {"score": candidate}
    by_tag, pass_k = (
        new_table("Tag", "Cases", *names.values()),
        new_table("Repeats", *names.values()),
    )
    for each in result.get("by_tag", ()):
        scores = (percent(each[side]["estimate"]) for side in names)
        by_tag.add_row(plain(each["tag"]), str(each["cases"]), *scores)
    for each in result.get("pass_k", ()):
        pass_k.add_row(f"pass^{each['k']}", *(_shown("score", each[side]) for side in names))
    for table in (by_tag, pass_k):
        if table.rows:
            out.print("", table, soft_wrap=False)


def _show_trade_off(sides: list[Json], goal: str) -> None:
    fields = [field for field in _COLUMNS if field != "score" or goal == "custom"]
    table = new_table("Trade-off", *map(_COLUMNS.__getitem__, fields), "Won/lost")
    for side in sides:
        table.add_row(
            side["name"],
            *(_shown(field, side[field]) for field in fields),
            "" if side["won"] is None else f"{side['won']}/{side['lost']}",
        )
    out.print("", table, soft_wrap=False)
    for side in sides:
        if better := " and ".join(side["dominated_by"]):
            print_out(f"{side['name']} is no better than {better} in any of these measures.", "dim")


def _show_cases(client: Client, improvement: Json) -> None:
    """Show some won and lost cases, on a screen only: a log must not collect the holdout."""
    path = f"/api/improvements/{improvement['id']}/cases"
    measure = measure_of(improvement["goal"])
    if improvement["can_be_reviewed"]:
        # Whoever has read the cases with their sides named can no longer review them blind.
        command = f"ratchet improvements review {short_id(improvement['id'])}"
        print_out(f"This gain rests on a model's opinion. To check it: {command}")
    elif out.is_terminal:
        table = new_table("Case", "Input", "Baseline", "Candidate")
        try:
            for outcome in ("won", "lost"):
                for case in client.get(path, outcome=outcome, limit=_CASES_SHOWN)["items"]:
                    texts = [as_text(case["input"]), *contrast(case, measure)]
                    cells = (plain(shorten(one_line(text), 40)) for text in texts)
                    table.add_row(outcome.title(), *cells)
        # Without an admin key the counts above are all that there is.
        except RatchetError:
            return
        if table.rows:
            out.print("", table, soft_wrap=False)
    page = f"{client.url.rstrip('/')}/improvements/{improvement['id']}#cases"
    print_out(f"Each case, in the web admin: {page}", "dim")


def contrast(case: Json, measure: Measure) -> list[str]:
    """Return what the baseline and the candidate did on a case that one of them won.

    Where tool calls decide the case, the two answers may well be the same. It is then the first
    step in which the runs differ.
    """
    sides = ("baseline", "candidate")
    answers = [_answer(case[side], measure) for side in sides]
    is_decided_by_steps = case["expected_tools"] is not None or answers[0] == answers[1]
    if is_decided_by_steps and not measure.is_amount and (steps := case["first_difference"]):
        return [steps[side]["text"] for side in sides]
    return answers


def _answer(result: Json, measure: Measure) -> str:
    if result["output"] is None:
        return f"({result['error']})"
    return _shown(measure.field, result[measure.field]) if measure.is_amount else result["output"]


def _shown(field: str, value: float | None, digits: int = 1) -> str:
    if value is None:
        return "unknown"
    if field == "latency_ms":
        return duration(value)
    return usd(value) if field == "cost_usd" else percent(value, digits)


def _show_draft(task: Json) -> None:
    """Show what Go drafted, and save it where the user can take it from."""
    if not (drafted := task["result"].get("drafted")):
        return
    # Every scorer has a default, so a ratchet.toml that names none is complete.
    if list(drafted["parts"]) == ["scorer"]:
        print_out(f"\nScorer: {drafted['parts']['scorer']}", "dim")
        return
    print_out("\nDrafted for this measurement:", "bold")
    width = max(7, *map(len, drafted["parts"]))
    for part, sentence in drafted["parts"].items():
        print_out(f"  {spaced(part).capitalize():<{width}} {sentence}")
    folder = settings().home / "drafts" / task["id"]
    folder.mkdir(parents=True, exist_ok=True)
    files = {**drafted["files"], CONFIG_FILE: drafted["toml"]}
    for name, text in files.items():
        (folder / name.rpartition("/")[2]).write_text(text, "utf-8")
    print_out(
        f"The next Go reuses it. To keep or change it, commit {' and '.join(files)} from "
        f"{shlex.quote(str(folder))} in your project."
    )


def _deliver(client: Client, improvement: Json) -> None:
    patch = settings().home / "patches" / f"{improvement['id']}.patch"
    patch.parent.mkdir(parents=True, exist_ok=True)
    patch.write_bytes(client.download(f"/api/improvements/{improvement['id']}/patch"))
    agent = client.get(f"/api/agents/{improvement['agent_id']}")
    project = client.get(f"/api/projects/{agent['project_id']}")
    folder = Path(project["path"])
    # Inside a repository that does not track the folder, `git apply` would silently do nothing.
    is_tracked = not folder.is_dir() or find_checkout(folder)
    apply = "git apply" if is_tracked else "git --git-dir=/dev/null apply"
    select = f"ratchet improvements select {short_id(improvement['id'])}"
    # A project that is a plain folder or a clone of Ratchet's has no repository to take a branch.
    has_repository = folder.is_dir() and is_tracked and not project["git_url"]
    if has_repository:
        print_out(f"\nTo put it on a new branch: {select} --branch")
    else:
        print_out(f"\nTo record that you chose it: {select}")
    print_out("Your files are unchanged. To take the change:")
    print_out(f"  cd {shlex.quote(str(folder))} && {apply} {shlex.quote(str(patch))}", "bold")
