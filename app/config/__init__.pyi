from .reading import (
    ALL_OTHER_TOOLS as ALL_OTHER_TOOLS,
    AUTOMATIC_SETUP as AUTOMATIC_SETUP,
    CONFIG_FILE as CONFIG_FILE,
    DRAFTED_RUN as DRAFTED_RUN,
    EXAMPLE as EXAMPLE,
    AgentConfig as AgentConfig,
    Holding as Holding,
    parse_config as parse_config,
    read_config as read_config,
)
from .writing import key_line as key_line, table_header as table_header, table_text as table_text
