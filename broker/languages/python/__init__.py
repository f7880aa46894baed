"""Python."""

from broker.adapters.debugpy import DEBUGPY
from broker.languages.base import Language
from broker.languages.python.install import MANIFESTS, plan_install
from broker.languages.python.launch import plan_launch

PYTHON = Language(
    name="python",
    extensions=(".py", ".pyw"),
    manifests=MANIFESTS,
    configuration_types=("debugpy", "python"),
    toolchain="python",
    adapter=DEBUGPY,
    install=plan_install,
    plan=plan_launch,
)
