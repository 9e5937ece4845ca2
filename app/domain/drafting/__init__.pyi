from .access import (
    grant_secrets as grant_secrets,
    grants_of as grants_of,
    needed_secrets as needed_secrets,
    revoke_secret as revoke_secret,
)
from .answers import without_credentials as without_credentials
from .draft import Unmeasurable as Unmeasurable
from .preparation import PreparedGo as PreparedGo, prepare as prepare
from .preview import GoPreview as GoPreview, preview_go as preview_go
from .write_tools import with_held_tools as with_held_tools, with_later_writes as with_later_writes
