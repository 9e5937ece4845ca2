"""Git repositories at a URL: checking and fetching them without ever prompting for a password."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from app.core.errors import Conflict, InvalidInput, RatchetError, Unavailable
from app.core.processes import Processes
from app.core.text import mask, one_line, shorten
from app.integrations.git.command import GitFailed, git_in

if TYPE_CHECKING:
    from git import Git

_HOST = r"(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
_FORMS = re.compile(
    rf"https?://(?:[^/@\s]+@)?{_HOST}(?::\d{{1,5}})?/[^\s?#]+"
    rf"|ssh://(?:\w[\w.-]*@)?{_HOST}(?::\d{{1,5}})?/[^\s-]\S*"
    rf"|(?:\w[\w.-]*@)?{_HOST}:(?!//|[^/]*@)[\w~/][\w.~/+@-]*"
    r"|file:///.+"
)
_REF = re.compile(r"(?!.*\.\.)\w[\w./+@-]*")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_NO_QUESTIONS = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:file",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "120",
}
# Through variables, the credentials show in no command line.
_CREDENTIAL_HELPER = (
    '!f() { printf "username=%s\\npassword=%s\\n" "$REMOTE_USER" "$REMOTE_PASSWORD"; }; f'
)
_REFUSED = re.compile(
    r"could not read (Username|Password)|Authentication failed|Permission denied \(|Host key"
    r"|unable to get password|returned error: 40[13]"
)
ONE_COMMIT = ("--no-tags", "--depth=1", "--no-auto-gc")
_CHECK_SECONDS = 15
_FETCH_SECONDS = 1800


@dataclass(frozen=True)
class Remote:
    """A repository's URL, with its credentials and the branch, tag or commit to use."""

    url: str
    # USER:PASSWORD, percent-encoded as in a URL.
    credentials: str | None = field(default=None, repr=False)
    ref: str | None = None

    @classmethod
    def parse(cls, given: str, ref: str | None = None) -> "Remote":
        """Return the remote for a URL, with any credentials taken out. Raises InvalidInput."""
        url = given.strip().rstrip("/")
        url = Path(url).as_uri() if url.startswith("/") else url
        if not unquote(url).isprintable() or not _FORMS.fullmatch(url):
            raise InvalidInput(
                "That is not a git URL that Ratchet can use. Give one like "
                "https://host/team/app.git, git@host:team/app.git, "
                "ssh://git@host/team/app.git or file:///srv/app.git. "
                "In a password, write @ as %40 and / as %2F."
            )
        login = re.match(r"(https?://)([^/@]+)@(.*)", url)
        remote = cls(login[1] + login[3], login[2]) if login else cls(url)
        return remote.at(ref)

    def at(self, ref: str | None) -> "Remote":
        """Return the same remote with another branch, tag or commit."""
        if ref is not None and not _REF.fullmatch(ref):
            raise InvalidInput(f"{ref} is not the name of a branch, a tag or a commit.")
        return Remote(self.url, self.credentials, ref)

    @property
    def name(self) -> str:
        """The repository's name: the last part of its URL."""
        return unquote(re.split("[/:]", self.url.removesuffix(".git").rstrip("/"))[-1])

    @property
    def local_folder(self) -> Path | None:
        """The folder that a file URL names, or None for other URLs."""
        return Path(unquote(self.url[len("file://") :])) if self.url.startswith("file:") else None

    @property
    def password(self) -> str | None:
        """The password or token that its URL held."""
        user, _, password = (self.credentials or "").partition(":")
        return unquote(password or user) or None

    @property
    def named_branch(self) -> str | None:
        """Its ref, unless that is a commit."""
        return None if not self.ref or _COMMIT.fullmatch(self.ref) else self.ref

    def check(self) -> None:
        """Raise InvalidInput unless the remote can be read and has the branch or tag."""
        wanted = self.named_branch or "HEAD"
        try:
            with self._git(Path("/"), Processes(), _CHECK_SECONDS) as git:
                listed = str(git.ls_remote("--", self.url, wanted))
        except Unavailable as error:
            raise InvalidInput(str(error)) from None
        # ls-remote matches by a name's end, so it gives feature/main for main.
        names = {f"{start}{wanted}" for start in ("", "refs/", "refs/heads/", "refs/tags/")}
        if names.isdisjoint(listed.split()):
            raise InvalidInput(
                f"{self.url} has no branch or tag {wanted}. A commit needs all its 40 digits."
                if self.ref
                else f"{self.url} has no commit on its default branch. Name another branch."
            )

    def has_branch(self, name: str, processes: Processes) -> bool:
        """Return whether the remote has a branch of this name. A tag is none."""
        ref = f"refs/heads/{name}"
        with self._git(Path("/"), processes, _CHECK_SECONDS) as git:
            return ref in str(git.ls_remote("--", self.url, ref)).split()

    def fetch_into(self, repository: Path, processes: Processes) -> None:
        """Fetch the ref's one commit into a bare repository, as its FETCH_HEAD."""
        with self._git(repository, processes, _FETCH_SECONDS) as git:
            git.update_environment(GIT_DIR=".")
            git.fetch(*ONE_COMMIT, "--", self.url, self.ref or "HEAD")

    def push_from(self, repository: Path, revision: str, branch: str, processes: Processes) -> None:
        """Push a commit of a bare repository to a branch, which may only be new or move forward."""
        with self._git(repository, processes, _FETCH_SECONDS, self._explain_push) as git:
            git.update_environment(GIT_DIR=".")
            git.push("--no-follow-tags", "--", self.url, f"{revision}:refs/heads/{branch}")

    @contextmanager
    def _git(
        self,
        folder: Path,
        processes: Processes,
        seconds: int,
        explain: Callable[[str], RatchetError] | None = None,
    ) -> Iterator["Git"]:
        """Yield git for one command with the credentials, and explain its failure."""
        user, _, password = (unquote(part) for part in (self.credentials or "").partition(":"))
        variables, settings = dict(_NO_QUESTIONS), ["credential.interactive=false"]
        if self.credentials:
            site = "://".join(urlsplit(self.url)[:2])
            # The empty entry keeps the user's own helpers from storing these credentials.
            settings += ["credential.helper=", f"credential.{site}.helper={_CREDENTIAL_HELPER}"]
            variables |= {"REMOTE_USER": user, "REMOTE_PASSWORD": password}
        try:
            yield git_in(folder, variables, processes, seconds)(c=settings)
        except GitFailed as error:
            raise (explain or self._explain)(mask(error.reason, [user, password])) from None

    def _explain_push(self, reason: str) -> RatchetError:
        # The mirror has no history, so it can never publish a commit that the user has not.
        if "shallow update not allowed" in reason:
            return Conflict(
                f"{self.url} lacks the commit on which this change was tested. Push that commit "
                "yourself, and ask again."
            )
        lines = [line for line in reason.splitlines() if not line.startswith(("hint:", "To "))]
        said = shorten(one_line(" ".join(lines)), 400).rstrip(".")
        return Conflict(
            f"The push to {self.url} failed: {said}. Nothing is lost, so mend that and ask again."
        )

    def _explain(self, reason: str) -> RatchetError:
        said = shorten(next(iter(reason.splitlines()), "").removeprefix("fatal: "), 300).rstrip(".")
        if _REFUSED.search(reason):
            return InvalidInput(
                f"{self.url} needs credentials that Ratchet does not have ({said}). Put a token in "
                "the URL, as in https://USER:TOKEN@host/…, or give the service's user an SSH key "
                "and the host's key."
            )
        return Unavailable(f"Cannot read {self.url}: {said}.")
