from .reading import (
    CONFIG_FILE as CONFIG_FILE,
    EXAMPLE as EXAMPLE,
    AgentConfig as AgentConfig,
    parse_config as parse_config,
    read_config as read_config,
)
from .writing import key_line as key_line, table_header as table_header, table_text as table_text
