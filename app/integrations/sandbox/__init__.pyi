from .choice import chosen_sandbox as chosen_sandbox, sandboxed as sandboxed
from .confinement import (
    Confinement as Confinement,
    docker_sockets as docker_sockets,
    installed_paths as installed_paths,
    login_files as login_files,
    ratchets_secrets as ratchets_secrets,
    session_sockets as session_sockets,
    shared_folders as shared_folders,
    shell_files as shell_files,
)
