"""Shows what a pull brought, or would bring."""

import shlex

from app.core.text import counted
from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import out, plain, short_time


def command(action: str, connection: Json) -> str:
    return f"ratchet connections {action} {shlex.quote(connection['name'])}"


def summary(acquisition: Json) -> str:
    window = f"{short_time(acquisition['since'])} to {short_time(acquisition['until'])}"
    traces = counted(acquisition["traces"], "trace")
    line = f"{acquisition['state'].capitalize()}: {traces} from {window}."
    return f"{line} {acquisition['reason']}" if acquisition["reason"] else line


def show_acquisition(acquisition: Json, connection: Json) -> None:
    out.print(plain(summary(acquisition)))
    out.print(
        "Spans: {new_spans:,} new or changed, {known_spans:,} already known, "
        "{rejected_spans:,} rejected. Scores: {scores:,}.".format_map(acquisition)
    )
    for note in acquisition["notes"]:
        out.print(plain(f"Note: {note}"))
    if acquisition["can_continue"]:
        out.print(plain(f"To go on with this window: {command('pull', connection)}"))


def show_preview(preview: Json) -> None:
    for trace in preview["items"]:
        when = short_time(trace["started_at"]) if trace["started_at"] else "?"
        about = (trace["name"], trace["service"], trace["environment"])
        status = trace["status"] or "no root"
        out.print(
            plain(f"{trace['trace_id']}  {when}  {status:<7}  {'  '.join(filter(None, about))}")
        )
    examined = counted(preview["examined"], "trace")
    which = f"the newest {examined}" if preview["has_more"] else examined
    out.print(f"Picked {len(preview['items'])} of {which}. Nothing was stored.")
