import sys

from app.core.errors import RatchetError
from app.migrations.upgrade import upgrade

try:
    upgrade()
except RatchetError as error:
    sys.exit(str(error))
