from .launching import launch as launch, require_local_extra as require_local_extra
