"""Traces in the terminal."""

from collections.abc import Iterator

from app.core.text import counted, one_line, shorten
from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import out, plain, short_time

_UNKNOWN = "?"
_LONGEST_TEXT = 200
_DEEPEST_INDENT = 20
_IDENTITIES = ("service", "environment", "release", "revision", "session_id")


def show_list(traces: list[Json]) -> None:
    rows = [("TRACE", "STARTED", "STATUS", "LATENCY", "COST", "SPANS", "NAME")]
    rows += [
        (
            one_line(trace["trace_id"]),
            _started(trace),
            _status(trace),
            _latency(trace["latency_ms"]),
            _dollars(trace["cost_usd"]),
            str(trace["span_count"]),
            shorten(one_line(trace["name"] or ""), 50),
        )
        for trace in traces
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        out.print(plain("  ".join(map(str.ljust, row, widths)).rstrip()))


def show_trace(trace: Json, in_full: bool) -> None:
    out.print(plain(f"{trace['trace_id']}  {trace['name'] or ''}", "bold"))
    facts = {
        "started": _started(trace),
        "status": _status(trace),
        "latency": _latency(trace["latency_ms"]),
        "cost": f"{_dollars(trace['cost_usd'])} (model calls {_dollars(trace['model_cost_usd'])})",
        "tokens": _UNKNOWN if trace["tokens"] is None else f"{trace['tokens']:,}",
        **{name.removesuffix("_id"): trace[name] for name in _IDENTITIES},
        "scores": ", ".join(f"{key} {value:g}" for key, value in trace["scores"].items()),
    }
    for name, value in facts.items():
        if value:
            out.print(plain(f"  {name:<12}{one_line(value)}"))
    out.print()
    for depth, span in _as_tree(trace["spans"]):
        _show_span(span, "  " * min(depth, _DEEPEST_INDENT), in_full, has_texts=not depth)


def _show_span(span: Json, indent: str, in_full: bool, has_texts: bool) -> None:
    parts = (
        span["name"] or span["span_id"],
        span["kind"],
        "running" if span["running"] else _latency(span["latency_ms"]),
        span["tokens"] and counted(span["tokens"], "token"),
        span["cost_usd"] and _dollars(span["cost_usd"]),
        span["status"] == "error" and "failed",
    )
    line = "  ".join(one_line(part) for part in parts if part)
    out.print(plain(indent + line, "red" if span["status"] == "error" else ""))
    for name in ("input", "output", "error") if in_full or has_texts else ("error",):
        if text := span[name]:
            shown = text if in_full else shorten(one_line(text), _LONGEST_TEXT)
            shown = shown.replace("\n", f"\n{indent}  | ")
            out.print(plain(f"{indent}  | {name}: {shown}", "dim"))


def _as_tree(spans: list[Json]) -> Iterator[tuple[int, Json]]:
    unseen = {span["span_id"]: span for span in spans}
    children: dict[str | None, list[Json]] = {}
    for span in spans:
        parent = span["parent_id"] if span["parent_id"] in unseen else None
        children.setdefault(parent, []).append(span)
    # Spans whose parents form a circle are reached from no top.
    pending = [(0, span) for span in reversed(children.get(None, []) + spans)]
    while pending:
        depth, span = pending.pop()
        if unseen.pop(span["span_id"], None):
            yield depth, span
            pending += [(depth + 1, child) for child in reversed(children.get(span["span_id"], []))]


def _started(trace: Json) -> str:
    return short_time(trace["started_at"]) if trace["started_at"] else _UNKNOWN


def _status(trace: Json) -> str:
    state = ", running" if trace["running"] else "" if trace["complete"] else ", incomplete"
    return f"{trace['status'] or _UNKNOWN}{state}"


def _latency(milliseconds: float | None) -> str:
    if milliseconds is None:
        return _UNKNOWN
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.2f} s"


def _dollars(cost: float | None) -> str:
    return _UNKNOWN if cost is None else f"${cost:,.{2 if cost >= 1 else 6}f}"
