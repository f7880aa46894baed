"""Python."""

from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.languages.base import Language
from broker.languages.python.attach import ATTACH
from broker.languages.python.driver import PYTHON_DEBUGGER
from broker.languages.python.install import MANIFESTS, plan_install
from broker.languages.python.launch import choose_standby, plan_launch

PYTHON = Language(
    name="python",
    extensions=(".py", ".pyw"),
    manifests=MANIFESTS,
    configuration_types=("debugpy", "python"),
    commands=("python*", "pytest", "flask", "uvicorn", "gunicorn", "celery", "uv", "poetry", "pipenv", "pdm"),
    toolchain=TOOLS_TOOLCHAIN,
    adapter=PYTHON_DEBUGGER,
    attach=ATTACH,
    install=plan_install,
    plan=plan_launch,
    standby=choose_standby,
    not_projects=("test", "tests", "doc", "docs"),
    comments=("#",),
)
