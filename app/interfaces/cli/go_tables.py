"""The tables in Go's report."""

from rich.table import Table

from app.core.errors import RatchetError
from app.core.text import as_text, one_line, shorten
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import dollars, out, plain

_FIELDS = {"reliability": "reliability", "latency": "latency_ms", "cost": "cost_usd"}
_COLUMNS = {
    "score": "Custom score",
    "quality": "Quality",
    "reliability": "Answered",
    "latency_ms": "Latency",
    "cost_usd": "Cost a case",
}
_CASES_SHOWN = 3


def show_attempts(attempts: list[Json], goal: str) -> None:
    if not attempts:
        return
    table, field = _table("Attempt", "Change", "Validation", "Outcome"), _field(goal)
    for attempt in attempts:
        value = (attempt["validation"] or {}).get(field)
        word = "on" if goal in ("latency", "cost") else "of"
        table.add_row(
            str(attempt["number"]),
            plain(attempt["summary"]),
            ""
            if value is None
            else f"{_shown(field, value, 0)} {word} {attempt['validation_cases']}",
            plain(
                "Finalist" if attempt["status"] == "finalist" else attempt["reason"].split("\n")[0]
            ),
        )
    out.print("", table, soft_wrap=False)


def show_holdout(holdout: Json) -> None:
    if holdout["gain"] is None:
        return
    field = _field(holdout["goal"])
    heading = "Score" if field == "score" else _COLUMNS[field]
    table = _table(f"Holdout, {holdout['cases']} cases", heading, "95% interval")
    for side in ("baseline", "candidate"):
        mean = {name: _shown(field, value) for name, value in holdout[f"{side}_interval"].items()}
        table.add_row(side.title(), mean["estimate"], f"{mean['low']} to {mean['high']}")
    is_amount = holdout["goal"] in ("latency", "cost")
    gain = {
        name: _shown(field, value) if is_amount else f"{100 * value:+.1f}"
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
            f"{100 * guardrail['change']:+.1f} points",
            f"at least {100 * guardrail['lower_bound']:+.1f}",
        )
    out.print("", table, soft_wrap=False)


def show_trade_off(sides: list[Json], goal: str) -> None:
    fields = [field for field in _COLUMNS if field != "score" or goal == "custom"]
    table = _table("Trade-off", *map(_COLUMNS.__getitem__, fields), "Won/lost", "Dominated by")
    for side in sides:
        table.add_row(
            side["name"],
            *(_shown(field, side[field]) for field in fields),
            "" if side["won"] is None else f"{side['won']}/{side['lost']}",
            ", ".join(side["dominated_by"]),
        )
    out.print("", table, soft_wrap=False)


def show_cases(client: Client, improvement: Json) -> None:
    """Only on a screen: a log, or a coding agent that runs this, must not collect the holdout."""
    path, field = f"/api/improvements/{improvement['id']}/cases", _field(improvement["goal"])
    if out.is_terminal:
        table = _table("Case", "Input", "Baseline", "Candidate")
        try:
            for outcome in ("won", "lost"):
                for case in client.get(path, outcome=outcome, limit=_CASES_SHOWN)["items"]:
                    texts = [as_text(case["input"])]
                    texts += [_said(case[side], field) for side in ("baseline", "candidate")]
                    cells = (plain(shorten(one_line(text), 40)) for text in texts)
                    table.add_row(outcome.title(), *cells)
        # Without an admin key the counts above are all that there is.
        except RatchetError:
            return
        if table.rows:
            out.print("", table, soft_wrap=False)
    out.print(plain(f"Each case, with an admin key: GET {path}", "dim"))


def _said(result: Json, field: str) -> str:
    if result["output"] is None:
        return f"({result['error']})"
    return _shown(field, result[field]) if field in ("latency_ms", "cost_usd") else result["output"]


def _field(goal: str) -> str:
    return _FIELDS.get(goal, "score")


def _shown(field: str, value: float | None, digits: int = 1) -> str:
    if value is None:
        return "unknown"
    if field == "latency_ms":
        return f"{value:,.0f} ms" if abs(value) >= 100 else f"{value:.3g} ms"
    return dollars(value, 3) if field == "cost_usd" else f"{value:.{digits}%}"


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False, header_style="bold")
