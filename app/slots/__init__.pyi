from .address import (
    DATA_SUFFIXES as DATA_SUFFIXES,
    join_address as join_address,
    join_keys as join_keys,
    split_address as split_address,
    split_keys as split_keys,
)
from .data_files import (
    entries_of as entries_of,
    format_of as format_of,
    is_chat as is_chat,
    load as load,
)
from .prompt import (
    Chat as Chat,
    Prompt as Prompt,
    PromptMessage as PromptMessage,
    full_text as full_text,
    instruction as instruction,
    with_instruction as with_instruction,
)
from .role import SlotKind as SlotKind, SlotRole as SlotRole
from .setting import Value as Value, with_setting as with_setting
from .slot import Slot as Slot
from .template import BLANK as BLANK, Template as Template
from .yaml_text import key_lines as key_lines
