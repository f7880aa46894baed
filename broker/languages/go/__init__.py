"""Go."""

from broker.environments.toolchains import Toolchain
from broker.languages.base import Language
from broker.languages.go.attach import ATTACH
from broker.languages.go.configuration import adapt_configuration
from broker.languages.go.delve import DELVE
from broker.languages.go.install import plan_install
from broker.languages.go.launch import plan_build, plan_launch


def _recognise(text: str) -> int:
    """The linker puts a note named Go among a binary's first bytes."""
    return 3 if text.startswith("\x7fELF") and "\x04\0\0\0Go\0\0" in text[:8192] else 0


GO = Language(
    name="go",
    extensions=(".go",),
    manifests=("go.mod", "go.work"),
    configuration_types=("go",),
    commands=("go",),
    toolchain=Toolchain("go"),
    adapter=DELVE,
    attach=ATTACH,
    install=plan_install,
    build=plan_build,
    plan=plan_launch,
    recognise=_recognise,
    adapt_configuration=adapt_configuration,
)
