"""Files that are left out of a copy although no ignore rule excludes them, and the notes that say so."""

import re
from collections.abc import Mapping
from typing import Literal

from broker.workspaces.names import CONFIG_FILE

Reason = Literal["secret", "include", "link", "submodule", "lfs", "git"]

_MOST_NAMED = 5
_SECRET_FILE = re.compile(
    r"""\.env([._-].*)? | .*\.env | \.envrc | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore)
        | id_(rsa|dsa|ecdsa|ed25519)[\w-]* | \.(netrc|pgpass|pypirc|git-credentials)
        | (credentials|client_secret.*|service[_-]?account.*)\.json""",
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults?)([._-]|$)", re.IGNORECASE)
_NOTES: dict[Reason, str] = {
    "secret": "not copied, since it may hold secrets and git does not track it: {}. "
    f"If the program needs it, list it under `include` in {CONFIG_FILE}",
    "include": "`include` matches nothing that can be copied: {}. Give paths from the workspace's root",
    "link": "a symlink's target is ignored or outside the workspace, and was not copied: {}. "
    "`include` the target, or put a copy in the link's place",
    "submodule": "a submodule could not be fetched, and is empty: {}. To bring it, `sync` a checkout",
    "lfs": "a file could not be fetched from Git LFS, or would pass BROKER_MAX_WORKSPACE_BYTES, and holds "
    "only its pointer: {}. To bring it, `sync` a checkout",
    "git": "git could not read the repository of {}, so only .gitignore files were followed, and a tracked "
    "file that they match is missing. Check that git is installed and that .git is whole",
}


def may_hold_secrets(name: str) -> bool:
    return bool(_SECRET_FILE.fullmatch(name)) and not ("env" in name.lower() and _TEMPLATE.search(name))


def notes(left_out: Mapping[str, Reason]) -> tuple[str, ...]:
    found = []
    for reason, note in _NOTES.items():
        if names := sorted(name[:120] for name, why in left_out.items() if why == reason):
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            found.append(note.format(", ".join(names[:_MOST_NAMED]) + more))
    return tuple(found)
