"""The limit on open files, which is 1,024 under Docker 29 and systemd, and 256 on macOS."""

import resource
from contextlib import suppress

WANTED = 65_536
# What macOS takes when its hard limit is "unlimited".
_MACOS_MOST = 10_240


def raise_limit() -> int:
    """Raises the soft limit as far as is allowed, and returns it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (WANTED, _MACOS_MOST, hard):
        if 0 <= soft < wanted <= WANTED:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return wanted
    return soft if soft >= 0 else WANTED
