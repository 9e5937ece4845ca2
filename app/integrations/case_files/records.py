"""Opens a case file as a table or as documents, by its content."""

from app.core.errors import InvalidInput
from app.core.text import decode, encoding_note
from app.integrations.case_files.context import ReadContext
from app.integrations.case_files.delimited import read_delimited
from app.integrations.case_files.json_documents import read_json_documents
from app.integrations.case_files.rows import CaseRecords
from app.integrations.case_files.workbook import read_workbook
from app.integrations.case_files.yaml_documents import read_yaml_documents
from app.integrations.file_parsing import WORKBOOK_STARTS, starts_as_json

_UNSUPPORTED = {b"PAR1": "a Parquet", b"ARROW1": "an Arrow", b"\x1f\x8b": "a gzip"}


def read_records(content: bytes, context: ReadContext) -> CaseRecords:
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
    if (documents := read_yaml_documents(text, name)) is not None:
        return documents
    if starts_as_json(text):
        return read_json_documents(text, name)
    return read_delimited(text, context)
