"""Parsers for the ways in which people and hosting services name repositories and pull requests."""

import re
from typing import NamedTuple

from turnout.definition.wording import show
from turnout.values import Json

_NAME = r"[\w.~-]{1,100}"
_REPOSITORY = re.compile(
    rf"(?:\w+://)?(?:[\w.-]+@)?(?P<path>{_NAME}(?::\d+)?(?:[/:]{_NAME}){{1,8}}?)/?", re.ASCII
)
_NUMBERED = re.compile(
    r"(?P<repository>\S{1,500}?)(?:[#!]|(?:/-)?/(?:pulls?|merge_requests|pull-requests)/)"
    r"(?P<number>[0-9]{1,15})(?:[/?#]\S{0,500})?"
)
_WEB = re.compile(r"https?://[!-~]{1,2000}")


class PullRequest(NamedTuple):
    repository: str
    number: int
    url: str | None = None


def repository(text: str) -> str:
    """Normalize a repository to `owner/name`, or to `host/owner/name` if the host is not github.com."""
    if not (match := _REPOSITORY.fullmatch(text.strip())):
        raise ValueError(f"{show(text)} is not a repository. Write owner/name, or its address")
    path = re.sub(r":\d+/", "/", match["path"]).replace(":", "/").casefold()
    return path.removeprefix("www.").removeprefix("github.com/").removesuffix(".git")


def pull_request(value: Json) -> PullRequest:
    number: Json
    if isinstance(value, str) and (match := _NUMBERED.fullmatch(text := value.strip())):
        name, number, url = match["repository"], int(match["number"]), text if _WEB.fullmatch(text) else None
    elif isinstance(value, dict):
        name, number, url = value.get("repository"), value.get("number"), value.get("url")
    else:
        name = number = url = None
    if not (isinstance(name, str) and type(number) is int and 0 < number < 10**15):
        raise ValueError(
            f"{show(value)} is not a pull request. Give its address, owner/name#12, or {{repository, number}}"
        )
    if url is not None and not (isinstance(url, str) and _WEB.fullmatch(url)):
        raise ValueError(f"{show(url)} is not a web address")
    return PullRequest(repository(name), number, url)
