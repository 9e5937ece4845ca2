"""Shows what a Fix did: its check, its attempts and the guardrails."""

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import out, plain, short_id

_STATES = {True: "holds", False: "broken", None: "unknown"}


def show_repair(client: Client, task: Json) -> None:
    result = task["result"]
    if result["check_id"]:
        check = client.get(f"/api/checks/{result['check_id']}")
        out.print(plain(f"\nRegression check: {check['title']}", "bold"))
        out.print(plain(f"  On the baseline: {check['failure'].splitlines()[0]}"))
        out.print(f"  To read it: ratchet checks show {short_id(check['id'])}", style="dim")
    if attempts := client.all(f"/api/tasks/{task['id']}/attempts"):
        out.print("\nAttempts", style="bold")
    for attempt in attempts:
        what = f"{attempt['proposer'].capitalize()}: {attempt['summary']}"
        out.print(plain(f"  {attempt['number']}. {what}"))
        out.print(plain(f"     {attempt['reason'].splitlines()[0].rstrip(':')}", "dim"))
    if result["improvement_id"]:
        repair = client.get(f"/api/improvements/{result['improvement_id']}")["repair"]
        if repair["guardrails"]:
            out.print("\nGuardrails", style="bold")
        for each in repair["guardrails"]:
            line = (
                f"  {_STATES[each['holds']]:<7}  {each['name']}: {each['detail'].splitlines()[0]}"
            )
            out.print(plain(line, "" if each["holds"] else "yellow"))
