from .launching import require_local_extra as require_local_extra
