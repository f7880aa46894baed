"""The Node adapter on a program that was started with --inspect, and has none of `preload.cjs`."""

from dataclasses import replace

from broker.adapters.attaching import PathMappingDriver
from broker.adapters.model import Ask
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import AttachMethod, AttachTarget, Command, LaunchContext, RunCommands
from broker.languages.node.driver import NODE, NodeDriver

# Lists the program's folder, script and CommonJS modules. Node has no list of an ES module's imports.
_LOADED = """[
    process.cwd(), process.argv[1], ...Object.keys(process.mainModule?.constructor._cache ?? {})
].join('|')"""


class AttachedNode(PathMappingDriver, NodeDriver):
    async def prepare(self, ask: Ask) -> None:
        if self.can_stop and self.root is None:
            cwd, *loaded = str((await ask("evaluate", {"expression": _LOADED}))["result"]).split("|")
            self.settle_root(loaded, cwd)


def _start_adapter(target: AttachTarget, context: LaunchContext) -> RunCommands:
    adapter = Command(("node", f"{ADAPTER_FOLDER}/adapter/main.cjs", context.debug_socket))
    return RunCommands(None, adapter, {"port": target.port})


# Node drops a client's breakpoints, and goes on, when its connection closes.
ATTACH = {"address": AttachMethod(replace(NODE, start_request="attach"), AttachedNode, _start_adapter)}
