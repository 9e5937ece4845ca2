from .answers import without_credentials as without_credentials
from .draft import Unmeasurable as Unmeasurable
from .preparation import PreparedGo as PreparedGo, prepare as prepare
from .write_tools import with_held_tools as with_held_tools, with_later_writes as with_later_writes
