"""JavaScript and TypeScript, on Node."""

from dataclasses import replace

from broker.adapters.js_debug import JS_DEBUG
from broker.environments.toolchains import Archive, Download, Toolchain
from broker.languages.base import Language
from broker.languages.node.install import plan_install
from broker.languages.node.launch import (
    TYPESCRIPT_FILES,
    adapt_configuration,
    choose_standby,
    plan_build,
    plan_launch,
)

_NODE = "https://nodejs.org/dist/v24.16.0/node-v24.16.0-linux"
_JS_DEBUG = (
    "https://github.com/microsoft/vscode-js-debug/releases/download/v1.140.0/js-debug-dap-v1.140.0.tar.gz"
)
_NODE_SUMS = {
    "x64": "2faf6a387e9b62b888e21c54f01249fb27537ffecf1842f29f4c919d0a59a0ff",
    "arm64": "589f5b6dd4fcfee4dfda73013903c966abaa8abd93dbc9d436544e472b4f0e74",
}
_JS_DEBUG_SUM = "27dab92937ec1ab35821ae955aac867544fe06a1b6307229049f2d789af10968"

_TOOLCHAIN = Toolchain(
    "node",
    archives=(
        Archive(
            "node",
            {
                "amd64": Download(f"{_NODE}-x64.tar.gz", _NODE_SUMS["x64"]),
                "arm64": Download(f"{_NODE}-arm64.tar.gz", _NODE_SUMS["arm64"]),
            },
        ),
        Archive("js-debug", {"any": Download(_JS_DEBUG, _JS_DEBUG_SUM)}),
    ),
)

JAVASCRIPT = Language(
    name="javascript",
    extensions=(".js", ".cjs", ".mjs", ".jsx"),
    manifests=("package.json",),
    configuration_types=("node", "pwa-node", "node-terminal"),
    commands=("node", "npm", "npx", "pnpm", "yarn", "tsx", "ts-node", "jest", "vitest", "mocha", "nodemon"),
    toolchain=_TOOLCHAIN,
    adapter=JS_DEBUG,
    install=plan_install,
    build=plan_build,
    plan=plan_launch,
    standby=choose_standby,
    adapt_configuration=adapt_configuration,
    is_entered_by_breakpoint=True,
    adapter_finds_functions=False,
)
TYPESCRIPT = replace(JAVASCRIPT, name="typescript", extensions=TYPESCRIPT_FILES, mirror_key="javascript")
