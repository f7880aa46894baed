"""Which Go a project is built with. The go command itself fetches a newer one that go.mod asks for."""

from collections.abc import Sequence

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.versions import find_pin, patterns

# This must match the Go version in image/Dockerfile.
BUILT_IN = (1, 27, 3)
# conda-forge's build names its own compilers.
_ENV = (("CC", "gcc"), ("CXX", "g++"), ("CGO_ENABLED", "1"))


def choose_tools(project: Project, _: Sequence[str]) -> tuple[Tool, ...]:
    pin = find_pin(project, ("go", "golang"), (".go-version",))
    if pin is None or len(pin.version) < 2 or pin.version[:2] == BUILT_IN[:2]:
        return ()
    return (Tool("Go", "go-nocgo", patterns(pin.version, 2), pin.reason, env=_ENV),)
