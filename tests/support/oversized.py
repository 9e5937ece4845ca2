"""Requests past each limit, what Ratchet answers them, and a cap on the memory it may take."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

import psutil
from openpyxl.xml.constants import SHARED_STRINGS
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from app.integrations.case_files.writers import WRITERS
from tests.support.browsing import Visitor
from tests.support.trace_files import OTLP_SPAN, otlp

MIB = 2**20
# What the web process may take beyond what it holds already.
ALLOWANCE = 512 * MIB
JSON = "application/json"
PROTOBUF = "application/x-protobuf"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=part"
_FILE_PART = b'--part\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
_CASE = b'{"input":"a","expected":"b"}'
_TOOL_CALL = (
    b'{"jsonrpc":"2.0","id":1,"method":"tools/call",'
    b'"params":{"name":"list_projects","arguments":{"limit":%s}}}'
)
_SHEET, _STRINGS, _STYLES = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/styles.xml"
_TEXTS = SHARED_STRINGS.encode()
_ROW = b'<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'


@contextmanager
def capped(process, allowance=ALLOWANCE):
    """Past it, the kernel refuses the process more memory. Linux only."""
    before = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + allowance, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, before)


class Target:
    """A project and an agent of its own, in a running install."""

    def __init__(self, install):
        self.install, self._browser = install, Visitor(install).http
        project = install.post("/api/projects", {"name": f"limits-{uuid4().hex[:8]}"})["id"]
        agent = install.post(f"/api/projects/{project}/agents", {"name": "shop"})["id"]
        self._project = project
        self.paths = {
            "datasets": f"/api/projects/{project}/datasets",
            "traces": f"/api/projects/{project}/traces",
            "import": f"/api/projects/{project}/traces/import",
            "memory": f"/api/agents/{agent}/memory",
        }

    def post(self, place, content_type, content, headers):
        path = self.paths.get(place, place)
        client = self.install.api if path.startswith(("/api", "/v1", "/mcp")) else self._browser
        usual = {"Content-Type": content_type, "X-Ratchet-Project": self._project, "Accept": JSON}
        return client.post(path, content=content, headers=usual | headers, timeout=280)


@dataclass(frozen=True)
class Oversized:
    name: str
    place: str
    content_type: str
    # Gives bytes, or chunks whose length nobody is told.
    content: Callable
    status: int
    says: str
    encoding: str | None = None

    def prepare(self, target):
        headers = {"Content-Encoding": self.encoding} if self.encoding else {}
        return partial(target.post, self.place, self.content_type, self.content(), headers)

    def check(self, response):
        said = response.content.decode(errors="replace")
        assert (response.status_code, self.says in said) == (self.status, True), said[-3000:]


def _whole(start=b""):
    return lambda: start + b"a" * (80 * MIB)


def _chunked(start=b"", filler=b"a"):
    return lambda: iter([start, *[filler * (MIB // len(filler))] * 80])


def _gzip_bomb():
    """Two GiB."""
    return gzip.compress(bytes(8 * MIB)) * 256


def _deflate_bomb():
    packer = zlib.compressobj()
    first, second = (
        packer.compress(bytes(8 * MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12"
    )
    return first + second * 255


def _filled(start, item, end=b""):
    """As large as a request may be."""
    return start + item * (63 * MIB // len(item)) + end


def _nested(depth):
    return b"[" * depth + b"]" * depth


def _deep_case():
    return b'{"expected":"a","input":%s}' % _nested(10**6)


def _upload(make):
    return lambda: _FILE_PART + make() + b"\r\n--part--\r\n"


def workbook_with(part, before, item, count, first_text=b"a"):
    """A workbook whose part has `count` more of `item`, ahead of the tag `before`."""
    original = zipfile.ZipFile(io.BytesIO(WRITERS["xlsx"]([{"input": "a", "expected": "b"}])))
    parts = {name: original.read(name) for name in original.namelist()}
    start = b'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    parts[_STRINGS] = start + b"<si><t>%s</t></si><si><t>b</t></si></sst>" % first_text
    listed = b'<Override PartName="/%s" ContentType="%s"/></Types>' % (_STRINGS.encode(), _TEXTS)
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", listed)
    assert before in parts[part]
    parts[part] = parts[part].replace(before, item * count + before, 1)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def one_trace(count, trace=1):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(1, count + 1):
        spans.add(trace_id=trace.to_bytes(16), span_id=number.to_bytes(8))
    return request.SerializeToString()


def _huge_value():
    attribute = {"key": "input.value", "value": {"stringValue": "VALUE"}}
    start, end = json.dumps(otlp(OTLP_SPAN | {"attributes": [attribute]})).encode().split(b"VALUE")
    return _filled(start, b"a", end)


def _dataset(name, make, status=422, says="100,000 cases"):
    return Oversized(f"dataset: {name}", "datasets", MULTIPART, _upload(make), status, says)


def _workbook(name, says, *shape, status=413):
    return _dataset(f"xlsx {name}", partial(workbook_with, *shape), status, says)


def _request(name, place, content_type, content, encoding=None, says="64 MiB"):
    return Oversized(f"request: {name}", place, content_type, content, 413, says, encoding)


def _depth(name, place, content_type, content, status):
    return Oversized(f"depth: {name}", place, content_type, content, status, "over 100 deep")


REFUSALS = [
    _request("JSON", "memory", JSON, _whole()),
    _request("JSON, chunked", "memory", JSON, _chunked()),
    _request("JSON of tiny values", "memory", JSON, lambda: _filled(b"[", b"{},"), says="values"),
    _request("OTLP, chunked", "/v1/traces", PROTOBUF, _chunked()),
    _request("OTLP, gzip of 2 GiB", "/v1/traces", PROTOBUF, _gzip_bomb, "gzip"),
    _request("OTLP, deflate of 2 GiB", "/v1/traces", JSON, _deflate_bomb, "deflate"),
    _request("upload", "datasets", MULTIPART, _whole(_FILE_PART)),
    _request("upload, chunked", "import", MULTIPART, _chunked(_FILE_PART)),
    _request("upload, gzip of 2 GiB", "import", MULTIPART, _upload(_gzip_bomb)),
    _request("MCP", "/mcp", JSON, _whole()),
    _request("MCP, chunked", "/mcp", JSON, _chunked()),
    _request("MCP of tiny values", "/mcp", JSON, lambda: _filled(b"[", b"{},"), says="values"),
    _request("form", "/projects", FORM, _whole(b"name="), says="form holds"),
    _request("form, chunked", "/sign-in", FORM, _chunked(filler=b"ab=cd&"), says="form holds"),
    _request("form with a file, chunked", "/projects", MULTIPART, _chunked(_FILE_PART)),
    _depth("JSON", "memory", JSON, lambda: _nested(50_000), 422),
    _depth("OTLP", "/v1/traces", JSON, lambda: _nested(10**6), 400),
    _depth("MCP", "/mcp", JSON, lambda: _TOOL_CALL % _nested(50_000), 422),
    _depth("dataset", "datasets", MULTIPART, _upload(_deep_case), 422),
    _depth("trace file", "import", MULTIPART, _upload(_deep_case), 422),
    _dataset("CSV of 16 million", lambda: _filled(b"input,expected\n", b"a,b\n")),
    _dataset("JSONL of 2 million", lambda: _filled(b"", _CASE + b"\n"), 413),
    _dataset("JSON of a million", lambda: b'{"cases":[%s{}]}' % ((_CASE + b",") * 10**6)),
    _dataset("stray bytes", lambda: "é".encode() * 20_000_000 + b"\xff" * 10**7, says="UTF-8"),
    _workbook("of a million", "100,000 cases", _SHEET, b"</sheetData>", _ROW, 10**6, status=422),
    _workbook("of 3 million texts", "texts", _STRINGS, b"</sst>", b"<si><t/></si>", 3 * 10**6),
    _workbook("with one endless row", "parts", _SHEET, b"</row>", b"<c/>", 10**7),
    _workbook("with endless styles", "parts", _STYLES, b"</cellXfs>", b"<xf/>", 10**7),
    _workbook("repeating a text", "64 MiB", _SHEET, b"</sheetData>", _ROW, 50_000, b"a" * MIB),
    Oversized(
        "memory: 63 MiB", "memory", JSON, lambda: _filled(b'{"key":"k","text":"', b"a", b'"}'),
        413, "32,768",
    ),
]  # fmt: skip
# What is within these two limits is kept.
LONG_TRACE = Oversized(
    "trace: 120,000 spans", "/v1/traces", PROTOBUF, partial(one_trace, 120_000),
    200, "20,000 spans rejected: its trace already has 100,000 spans",
)  # fmt: skip
HUGE_VALUE = Oversized("span: a value of 63 MiB", "/v1/traces", JSON, _huge_value, 200, "{}")
