from .models import Project as Project, Secret as Secret
from .registry import (
    add_local_project as add_local_project,
    add_remote_project as add_remote_project,
    folder_of as folder_of,
    follow_ref as follow_ref,
    mirror_folder as mirror_folder,
    remote_of as remote_of,
)
from .sources import (
    BaseCommit as BaseCommit,
    ProjectSource as ProjectSource,
    base_at as base_at,
    scanned_base as scanned_base,
    take_base as take_base,
)
from .worktrees import private_folder as private_folder, scratch_folder as scratch_folder
