"""The sandbox on macOS: a Seatbelt profile, applied by the system's sandbox-exec."""

from app.integrations.sandbox.confinement import Access, Confinement, Launcher

_BASICS = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(deny signal process-info* mach-priv-task-port)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny appleevent-send lsopen job-creation)
"""
# Metadata stays readable, or the path to a worktree inside a hidden folder would not resolve.
_HIDE = (
    "(deny file-read-data file-write* {place})\n"
    "(deny network-outbound (remote unix-socket {place}))\n"
)
_READ = "(allow file-read-data {place})\n(deny file-write* {place})\n"
_WRITE = (
    "(allow file-read-data file-write* {place})\n"
    "(allow network-outbound (remote unix-socket {place}))\n"
)
_RULES = {
    Access.HIDDEN: _HIDE,
    Access.REMOVED: "(deny file-read* file-write* {place})\n",
    Access.READ: _READ,
    Access.THROWAWAY: _READ,
    Access.WRITE: _WRITE,
}


def launcher(confinement: Confinement) -> Launcher:
    """Return how Seatbelt applies a confinement.

    Paths are parameters, so that no character in one can change the profile.
    """
    rules, profile, parameters = confinement.rules(), _BASICS, []
    # The last rule that matches applies, so the deepest comes last.
    for index, (path, access) in enumerate(rules.items()):
        parameters += ["-D", f"PATH{index}={path}"]
        profile += _RULES[access].format(place=f'(subpath (param "PATH{index}"))')
    open_folders = [path for path, access in rules.items() if access is Access.WRITE]
    return Launcher(["/usr/bin/sandbox-exec", "-p", profile, *parameters], open_folders)
