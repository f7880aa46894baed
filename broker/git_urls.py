"""The addresses of git repositories, as URLs or in scp's form."""

import re
from urllib.parse import SplitResult, urlsplit

from broker.errors import InvalidRequest

_PORTS = {"http": 80, "https": 443, "ssh": 22}
_SCP_FORM = re.compile(r"(\w[\w.-]*@[\w.-]+):/?(.*)", re.DOTALL)
# These go into ssh's command line and its configuration.
_SSH_AUTHORITY = re.compile(r"(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:\d+)?", re.ASCII)


def is_git_url(workspace: str) -> bool:
    return re.match(r"(https?|ssh|git)://|[\w.-]+@[\w.-]+:", workspace) is not None


def split(server: str) -> SplitResult:
    if "://" in server:
        return urlsplit(server)
    scp = _SCP_FORM.fullmatch(server)
    return urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else f"https://{server}")


def origin_of(server: str) -> str:
    """`github.com`, or any URL on it, as `https://github.com`; `git@github.com:a/b` as `ssh://github.com`."""
    try:
        parts = split(server)
        is_plain = _SSH_AUTHORITY.fullmatch(parts.netloc) if parts.scheme == "ssh" else parts.username is None
        if parts.scheme in _PORTS and parts.hostname and is_plain:
            authority = parts.netloc.rpartition("@")[2].lower()
            is_default = parts.port == _PORTS[parts.scheme]
            return f"{parts.scheme}://{authority.rpartition(':')[0] if is_default else authority}"
    except ValueError:
        pass
    raise InvalidRequest(
        "Name the git server by an http(s) URL with no user or password in it, or by an ssh one. "
        "For a private repository, store a token with `debug-broker git-credential set HOST`."
    )
