"""Whether a project asks for a PHP other than the image's."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from semantic_version import NpmSpec, Version

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.versions import Pin, find_pin, lookup

# The series of image/Dockerfile's PHP.
_BUILT_IN = (8, 4)
_OBSTACLE = "conda-forge has no Xdebug. To use it, name an `image` that has both"


def choose_tools(project: Project, _: Sequence[str]) -> tuple[Tool, ...]:
    pin = find_pin(project, ("php",), (".php-version",))
    other = pin if pin and pin.version[1:] and pin.version[:2] != _BUILT_IN else _unmet(project)
    return (Tool("PHP", "php", (), other.reason, obstacle=_OBSTACLE),) if other else ()


def _unmet(project: Project) -> Pin | None:
    with suppress(ValueError, RecursionError):
        wanted = str(
            lookup(json.loads(project.text(path := project.path("composer.json"))), "require", "php")
        )
        # Composer's `~8.1` is npm's `^8.1`, and it also takes `|` and commas.
        text = re.sub(r"~(\d+\.\d+)(?![.\d])", r"^\1", re.sub(r"(?<=[<>=~^]) +", "", wanted))
        allowed = NpmSpec(" ".join(re.sub(r"\|+", " || ", text).replace(",", " ").split()))
        if Version(major=_BUILT_IN[0], minor=_BUILT_IN[1], patch=999) not in allowed:
            return Pin(wanted, path)
    return None
