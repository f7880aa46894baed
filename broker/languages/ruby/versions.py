"""Which Ruby a project runs on."""

import re
from collections.abc import Sequence

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.versions import Pin, find_pin, patterns

# The series of image/Dockerfile's Ruby, and the oldest that the debugger runs on.
_BUILT_IN, _OLDEST = (3, 3), (3, 1)
_IN_GEMFILE = re.compile(r"""(?m)^ruby[ (]+["'](?:~> *)?(\d[\d.]*)["']""")


def choose_tools(project: Project, _: Sequence[str]) -> tuple[Tool, ...]:
    found = _IN_GEMFILE.search(project.text(gemfile := project.path("Gemfile")))
    pin = find_pin(project, ("ruby",), (".ruby-version",)) or (found and Pin(found[1], gemfile))
    if not pin or len(pin.version) < 2 or pin.version[:2] == _BUILT_IN:
        return ()
    version = max(pin.version, _OLDEST)
    reason = pin.reason if version == pin.version else f"{pin.reason}, which is too old to debug"
    return (Tool("Ruby", "ruby", patterns(version, 2), reason),)
