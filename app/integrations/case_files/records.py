"""Opens a case file as a table, or as JSON or YAML documents, by its content."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

import yaml
from yaml.constructor import ConstructorError

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import DEEPEST, LARGEST_REQUEST, check_breadth
from app.core.text import as_text, decode, encoding_note
from app.integrations.case_files.columns import header_tests
from app.integrations.case_files.rows import (
    MOST_CASES,
    MOST_VALUES,
    CaseRecords,
    ReadContext,
    TableRow,
    too_many_cases,
    too_many_values,
)
from app.integrations.case_files.workbook import read_workbook
from app.integrations.file_parsing import (
    WORKBOOK_STARTS,
    CsvTable,
    DamagedRecord,
    ListTooLong,
    as_stream,
    fully_loaded,
    read_json_values,
    starts_as_json,
)

_UNSUPPORTED = {b"PAR1": "a Parquet", b"ARROW1": "an Arrow", b"\x1f\x8b": "a gzip"}
# The parser keeps about 400 bytes for each value.
_MOST_YAML_VALUES = 600_000
_YAML_START = re.compile(r"(?:\s*#.*\n)*+\s*(?:---|%YAML|- |-\r?\n|[\w$\"' -]+:\s)")
_TAG = "tag:yaml.org,2002:"
_JSON_TAGS = ("null", "bool", "int", "float", "str", "seq", "map")


def read_records(content: bytes, context: ReadContext) -> CaseRecords:
    """Return a file's table rows or documents."""
    name = context.name
    if content.startswith(WORKBOOK_STARTS):
        return read_workbook(content, context)
    for start, kind in _UNSUPPORTED.items():
        if content.startswith(start):
            raise InvalidInput(f"{name} is {kind} file. Save the cases as CSV or JSONL.")
    decoded = decode(content, name)
    if note := encoding_note(name, decoded.encoding):
        context.remark(note)
    text = decoded.text.lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    if (documents := _read_yaml(text, name)) is not None:
        return documents
    if starts_as_json(text):
        return CaseRecords(_json_values(text, name))
    return _read_delimited(text, context)


def _read_delimited(text: str, context: ReadContext) -> CaseRecords:
    for is_header in header_tests(context.choice):
        table = CsvTable(as_stream(text, newline=""), is_header)
        if is_header(table.header):
            break
    return CaseRecords(_table_rows(table, context))


def _table_rows(table: CsvTable, context: ReadContext) -> Iterator[tuple[int, TableRow]]:
    name, header = context.name, tuple(each.strip() for each in table.header)
    # An empty row comes first, so that a wrong header is named before any row's fault.
    yield 0, TableRow(header, [])
    for record in table:
        if isinstance(record, DamagedRecord):
            raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
        # Many programs write TSV without quoting, and then a stray quote swallows rows.
        if table.separator == "\t" and any("\t" in cell and "\n" in cell for cell in record.value):
            context.remark(
                f"{name}, line {record.line}, opens a quote that joins several lines into one case."
            )
        yield record.line, TableRow(header, record.value)


def _json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    try:
        check_breadth(text.encode(errors="surrogatepass"), MOST_VALUES)
    except TooLarge:
        raise too_many_values(name, "JSON", MOST_VALUES) from None
    try:
        for record in read_json_values(as_stream(text, newline=None), longest_list=MOST_CASES):
            if isinstance(record, DamagedRecord):
                raise InvalidInput(f"{name}, line {record.line}, {record.problem}.")
            yield record.line, fully_loaded(record.value)
    except ListTooLong:
        raise too_many_cases(name) from None


class _YamlLoader(yaml.CSafeLoader):
    """Builds JSON values only. `no`, `007` and `2026-03-31` stay text, as they were typed."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.removeprefix(_TAG) in _JSON_TAGS
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        # A forgotten dash joins two cases into one, and YAML would keep only the second.
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen and key.value != "<<":
                raise ConstructorError(None, None, f"`{key.value}` stands twice", key.start_mark)
            seen.add(key.value)
        return {as_text(key): item for key, item in super().construct_mapping(node, deep).items()}


for _kind, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(?:0|[1-9][0-9]{0,29})",
    # 1.10 would lose its zero, so it stays text.
    "float": r"-?(?:0|[1-9][0-9]{0,14})\.(?:0|[0-9]{0,14}[1-9])",
    "merge": "<<",
}.items():
    _YamlLoader.add_implicit_resolver(_TAG + _kind, re.compile(rf"(?:{_pattern})\Z"), None)


def _read_yaml(text: str, name: str) -> CaseRecords | None:
    """Return None for text that is not YAML. A table's title may start as YAML does."""
    if name.lower().endswith((".yaml", ".yml")):
        return _yaml_records(_load_yaml(text, name))
    if _YAML_START.match(text):
        with suppress(InvalidInput):
            documents = _load_yaml(text, name)
            if any(map(_holds_a_collection, documents)):
                return _yaml_records(documents)
    return None


def _yaml_records(documents: list[Any]) -> CaseRecords:
    def items() -> Iterator[Any]:
        for document in filter(None, documents):
            yield from document if isinstance(document, list) else [document]

    return CaseRecords(enumerate(items(), 1), "item")


def _holds_a_collection(document: Any) -> bool:
    inner = document.values() if isinstance(document, dict) else document
    return isinstance(document, dict | list) and any(isinstance(it, dict | list) for it in inner)


def _load_yaml(text: str, name: str) -> list[Any]:
    try:
        _check_yaml_size(text, name)
        return list(yaml.load_all(text, _YamlLoader))
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        raise InvalidInput(f"{name}{place} is not valid YAML: {error.problem}.") from None
    # A value under an explicit tag, such as `!!int x`, fails in Python's own conversion.
    except (yaml.YAMLError, ValueError, KeyError, IndexError) as error:
        raise InvalidInput(f"{name} is not valid YAML: {str(error).splitlines()[0]}.") from None


def _check_yaml_size(text: str, name: str) -> None:
    """Measure the file with its aliases expanded, before anything is built."""
    values = characters = 0
    # For each anchor: its values, characters and depth.
    anchors: dict[str | None, tuple[int, int, int]] = {}
    # For each open collection: its anchor, the two counts at its start, and its deepest level.
    opened: list[list[Any]] = []
    for event in yaml.parse(text, _YamlLoader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, values, characters, 0])
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before, below = opened.pop()
            depth = below + 1
            anchors[anchor] = values - values_before, characters - characters_before, depth
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1, len(event.value), 0
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            # An alias inside its own anchor has no end. The loader names an unknown one.
            is_endless = any(event.anchor == each[0] for each in opened)
            size = (0, 0, DEEPEST) if is_endless else anchors.get(event.anchor, (0, 0, 0))
            values, characters, depth = values + size[0], characters + size[1], size[2]
        if opened:
            opened[-1][3] = max(opened[-1][3], depth)
        if len(opened) + depth > DEEPEST:
            raise InvalidInput(f"{name} is nested over {DEEPEST} deep.")
        if values > _MOST_YAML_VALUES:
            raise too_many_values(name, "YAML", _MOST_YAML_VALUES)
        if characters > LARGEST_REQUEST:
            raise TooLarge(f"{name} holds over {LARGEST_REQUEST // 2**20} MiB of text.")
