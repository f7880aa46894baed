"""`relaunch.py <a Python's command line>` becomes that command, under the debugger. See image/children.c."""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(__file__))
    from command_lines import through_launcher  # type: ignore[import-not-found]

    debugged = sys.version_info >= (3, 9) and through_launcher(
        sys.argv[1:], os.environ["DEBUG_BROKER_OPTIONS"]
    )
    # Python adds to its environment when it dislikes the locale, and the program is to get it as it was.
    with open("/proc/self/environ", "rb") as given:
        env = dict(part.partition(b"=")[::2] for part in given.read().split(b"\0") if part)
    if not debugged:
        env[b"DEBUG_BROKER_PLAIN"] = str(os.getpid()).encode()
    os.execve(os.readlink("/proc/self/exe"), debugged or sys.argv[1:], env)
