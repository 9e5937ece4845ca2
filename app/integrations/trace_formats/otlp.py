"""An OTLP export request, in either encoding. A span that cannot be read costs only itself."""

from app.integrations.trace_formats.otlp_batch import Batch
from app.integrations.trace_formats.otlp_json import parse_json, read_json
from app.integrations.trace_formats.otlp_protobuf import read_protobuf

__all__ = ["Batch", "parse_json", "read_json", "read_protobuf"]
