"""Finds and opens draft pull requests through the APIs of GitHub and GitLab."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any, ClassVar, Self
from urllib.parse import quote, urlsplit

import httpx

from app.core.errors import Conflict, InvalidInput, Unavailable
from app.core.settings import is_loopback
from app.core.text import mask, one_line, shorten
from app.integrations.git import Remote
from app.integrations.web_urls import web_url

_TIMEOUT_SECONDS = 30
_SSH_SHORTHAND = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")
# An underscore within a word, as in a tool's name, formats nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[-+#/=]")
# The start of @name, #12, GitLab's !12, GH-12, or the number in the address of an issue.
_REFERENCE = re.compile(
    r"[@#!](?=\w)|(?:\bGH-|/(?:issues|work_items|pulls?|merge_requests)/)(?=\d)", re.IGNORECASE
)


@dataclass(frozen=True)
class PullRequest:
    """What a pull request asks for. Without `base`, it goes to the default branch."""

    branch: str
    base: str | None
    title: str
    body: str


def as_markdown_text(text: str) -> str:
    """Return one line that shows as written: it formats, mentions, closes and commands nothing."""
    return _MARKUP.sub(r"\\\g<0>", without_references(one_line(text)))


def without_references(text: str) -> str:
    """Return a text that mentions nobody and closes no issue, by a zero-width space in each."""
    return _REFERENCE.sub("\\g<0>\u200b", text)


@dataclass(frozen=True)
class Forge(ABC):
    """One repository on a service that hosts pull requests."""

    api_url: str
    # Such as team/app.
    repository: str
    # Whether the API is on the host of the git remote.
    is_at_remote: bool
    # Known once it is located.
    default_branch: str | None = None

    name: ClassVar[str]
    title: ClassVar[str]
    public_host: ClassVar[str]
    token_variables: ClassVar[tuple[str, ...]]
    # The user name that goes with a token in a push.
    token_user: ClassVar[str]
    rights: ClassVar[str]
    _name_field: ClassVar[str]

    @classmethod
    @abstractmethod
    def api_at(cls, site: str) -> str:
        """Return the API's address for a site, such as https://github.com."""

    @property
    def is_public(self) -> bool:
        """Whether the API is that of github.com or gitlab.com."""
        return self.api_url == self.api_at(f"https://{self.public_host}")

    def located(self, token: str) -> Self:
        """Return it with its default branch and its current name, which a move changes.

        Under a former name, GitLab opens no request, and GitHub may not find an open one.
        """
        found = self._call(token, "GET", self._path, dict)
        name = str(found.get(self._name_field, self.repository))
        return replace(self, repository=name, default_branch=found.get("default_branch"))

    @property
    @abstractmethod
    def _path(self) -> str:
        """The repository's path in the API."""

    @abstractmethod
    def find(self, token: str, branch: str) -> str | None:
        """Return the address of the branch's pull request, in any state."""

    @abstractmethod
    def open(self, token: str, request: PullRequest) -> str:
        """Open a draft pull request, and return its address."""

    def _call(self, token: str, method: str, path: str, wanted: type, **options: Any) -> Any:
        url = httpx.URL(f"{self.api_url}/{path}")
        try:
            reply = httpx.request(
                method,
                url,
                headers={"Authorization": f"Bearer {token}"},
                timeout=_TIMEOUT_SECONDS,
                # httpx sends the token to no other host.
                follow_redirects=method == "GET",
                trust_env=not is_loopback(url.host),
                **options,
            )
            if reply.is_success and isinstance(content := reply.json(), wanted):
                return content
        except (httpx.HTTPError, ValueError) as error:
            cause = type(error).__name__
            raise Unavailable(f"{self.title} gave no usable answer at {url} ({cause}).") from None
        said = f"{reply.status_code}: {shorten(one_line(mask(reply.text, [token])), 300)}"
        if reply.status_code in (
            HTTPStatus.UNAUTHORIZED,
            HTTPStatus.FORBIDDEN,
            HTTPStatus.NOT_FOUND,
        ):
            raise InvalidInput(
                f"{self.title} refused the token for {self.repository}, or has no such repository "
                f"({said}). The token needs {self.rights}."
            )
        kind = Conflict if reply.status_code == HTTPStatus.UNPROCESSABLE_ENTITY else Unavailable
        raise kind(f"{self.title} answered {said}")

    def _address_in(self, found: Any, field: str) -> str:
        address = found.get(field) if isinstance(found, dict) else None
        if not isinstance(address, str) or not web_url(address):
            raise Unavailable(f"{self.api_url} does not answer as {self.title} does.")
        return address


class _GitHub(Forge):
    name, title, public_host = "github", "GitHub", "github.com"
    token_variables, token_user = ("GITHUB_TOKEN", "GH_TOKEN"), "x-access-token"
    rights = "the right to write contents and pull requests"
    _name_field = "full_name"

    @classmethod
    def api_at(cls, site: str) -> str:
        is_public = urlsplit(site).hostname == cls.public_host
        return "https://api.github.com" if is_public else f"{site}/api/v3"

    def find(self, token: str, branch: str) -> str | None:
        query = {"head": f"{self.repository.partition('/')[0]}:{branch}", "state": "all"}
        found = self._call(token, "GET", f"{self._path}/pulls", list, params=query)
        return self._address_in(found[0], "html_url") if found else None

    def open(self, token: str, request: PullRequest) -> str:
        base, path = request.base or self.default_branch, f"{self._path}/pulls"
        body = {"head": request.branch, "base": base, "title": request.title, "body": request.body}
        try:
            made = self._call(token, "POST", path, dict, json=body | {"draft": True})
        except Conflict as refusal:
            # Some plans have no drafts in private repositories, and only this reply tells.
            if "draft pull requests are not supported" not in str(refusal).lower():
                raise
            body["title"] = f"Draft: {request.title}"
            made = self._call(token, "POST", path, dict, json=body)
        return self._address_in(made, "html_url")

    @property
    def _path(self) -> str:
        return f"repos/{quote(self.repository)}"


class _GitLab(Forge):
    name, title, public_host = "gitlab", "GitLab", "gitlab.com"
    token_variables, token_user = ("GITLAB_TOKEN",), "oauth2"
    rights = "the scope `api`, and the role Developer"
    _name_field = "path_with_namespace"

    @classmethod
    def api_at(cls, site: str) -> str:
        return f"{site}/api/v4"

    def find(self, token: str, branch: str) -> str | None:
        query = {"source_branch": branch, "state": "all"}
        found = self._call(token, "GET", f"{self._path}/merge_requests", list, params=query)
        return self._address_in(found[0], "web_url") if found else None

    def open(self, token: str, request: PullRequest) -> str:
        body = {
            "source_branch": request.branch,
            "target_branch": request.base or self.default_branch,
            "title": f"Draft: {request.title}",
            "description": request.body,
        }
        made = self._call(token, "POST", f"{self._path}/merge_requests", dict, json=body)
        return self._address_in(made, "web_url")

    @property
    def _path(self) -> str:
        return f"projects/{quote(self.repository, safe='')}"


FORGES: dict[str, type[Forge]] = {each.name: each for each in (_GitHub, _GitLab)}


def forge_of(remote: Remote, provider: str | None, api_url: str | None) -> Forge:
    """Return the forge of a git remote.

    Only the two public hosts are recognised, so that no token goes to a host that nobody named.
    """
    shorthand = _SSH_SHORTHAND.fullmatch(remote.url)
    parts = urlsplit(f"ssh://{shorthand[1]}/{shorthand[2]}" if shorthand else remote.url)
    known = {each.public_host: each for each in FORGES.values()}
    if not (kind := FORGES[provider] if provider else known.get(parts.hostname or "")):
        raise InvalidInput(
            f"{remote.url} is on neither github.com nor gitlab.com. If your own server runs one of "
            "the two, name it as the provider: github or gitlab."
        )
    names = [name for name in parts.path.removesuffix(".git").split("/") if name]
    if not (api_url or parts.hostname):
        raise InvalidInput(f"{remote.url} is a folder. Give the address of {kind.title}'s API.")
    if api_url and not web_url(api_url):
        raise InvalidInput(f"{api_url} is not a web address, such as https://host/api/v4.")
    is_web = parts.scheme in ("http", "https")
    site = f"{parts.scheme}://{parts.netloc}" if is_web else f"https://{parts.hostname}"
    # Only GitLab has groups within groups.
    repository = "/".join(names if kind is _GitLab and parts.hostname else names[-2:])
    api_url = (api_url or kind.api_at(site)).rstrip("/")
    hosts = (parts.hostname, f"api.{parts.hostname}") if parts.hostname else ()
    return kind(api_url, repository, is_at_remote=urlsplit(api_url).hostname in hosts)
