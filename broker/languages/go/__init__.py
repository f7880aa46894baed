"""Go."""

from dataclasses import replace

from broker.environments.toolchains import Toolchain
from broker.languages.base import Language
from broker.languages.go.attach import ATTACH
from broker.languages.go.commands import is_tool
from broker.languages.go.configuration import adapt_configuration
from broker.languages.go.delve import DELVE
from broker.languages.go.install import plan_install
from broker.languages.go.launch import plan_build, plan_launch
from broker.languages.go.versions import choose_tools


def _recognise(text: str) -> int:
    """The linker puts a note named Go among a binary's first bytes."""
    return 3 if text.startswith("\x7fELF") and "\x04\0\0\0Go\0\0" in text[:8192] else 0


GO = Language(
    name="go",
    extensions=(".go",),
    manifests=("go.mod", "go.work"),
    configuration_types=("go",),
    commands=("go",),
    executable="go",
    toolchain=Toolchain("go"),
    adapter=DELVE,
    # Under a tool there is a Delve for each program, and the run's exit code is the tool's.
    adapter_for=lambda project: replace(DELVE, reports_exit=False) if is_tool(project) else None,
    attach=ATTACH,
    install=plan_install,
    tools=choose_tools,
    test_runners=("go test",),
    build=plan_build,
    plan=plan_launch,
    recognise=_recognise,
    adapt_configuration=adapt_configuration,
)
