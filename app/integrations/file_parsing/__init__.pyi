from .disk_counter import DiskCounter as DiskCounter
from .files import (
    WORKBOOK_STARTS as WORKBOOK_STARTS,
    InputFile as InputFile,
    TextFile as TextFile,
    as_stream as as_stream,
    as_text_file as as_text_file,
    unpacked as unpacked,
)
from .json_values import (
    ListTooLong as ListTooLong,
    LongList as LongList,
    finite_float as finite_float,
    fully_loaded as fully_loaded,
    read_json_values as read_json_values,
    starts_as_json as starts_as_json,
    truncated as truncated,
)
from .notation import DateOrder as DateOrder, DecimalMark as DecimalMark, Notation as Notation
from .records import DamagedRecord as DamagedRecord, ParsedRecord as ParsedRecord
from .tables import CsvTable as CsvTable
