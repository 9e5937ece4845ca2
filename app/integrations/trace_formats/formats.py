"""The formats that a trace file's records may have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.integrations.trace_formats import (
    batches,
    braintrust,
    exported_otlp,
    langfuse,
    langsmith,
    phoenix,
    plain,
)
from app.integrations.trace_formats.conversion import Reader
from app.integrations.trace_formats.row import Row


@dataclass(frozen=True)
class Format:
    name: str
    # Goes by a record's keys, so that it also knows a table's header.
    recognises: Callable[[Row], bool]
    # Called once for each file.
    new_reader: Callable[[], Reader]


# Plain comes last, since any provider's row would pass for a plain run.
FORMATS = (
    Format("ratchet", batches.recognises, lambda: batches.read),
    Format("otlp_json", exported_otlp.recognises, lambda: exported_otlp.read),
    Format("phoenix_otlp", exported_otlp.recognises_phoenix, lambda: exported_otlp.read),
    Format("braintrust", braintrust.recognises, lambda: braintrust.read),
    Format("phoenix", phoenix.recognises, lambda: phoenix.read),
    Format("langfuse", langfuse.recognises, lambda: langfuse.read),
    Format("langsmith", langsmith.recognises, lambda: langsmith.read),
    PLAIN := Format("plain", plain.recognises, plain.PlainRuns),
)


def format_of(row: Row) -> Format | None:
    return next((known for known in FORMATS if known.recognises(row)), None)


def is_header(names: Sequence[str]) -> bool:
    return format_of(Row(dict.fromkeys(names))) is not None
