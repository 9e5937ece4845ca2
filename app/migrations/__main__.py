"""Upgrades the database at RATCHET_DATABASE_URL. Usage: python -m app.migrations."""

import sys

from app.core.errors import RatchetError
from app.core.garbage import collect_less_often
from app.core.settings import settings
from app.migrations.upgrade import upgrade

collect_less_often()
try:
    upgrade(settings().database_url or "")
except RatchetError as error:
    sys.exit(str(error))
