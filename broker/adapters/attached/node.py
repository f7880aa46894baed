"""The Node adapter on a program that was started with --inspect, and has none of `preload.cjs`."""

from broker.adapters.attached.base import Mapped
from broker.adapters.model import Ask
from broker.adapters.node import NodeDriver

# Its folder, its script, and its CommonJS modules. Nothing lists an ES module's imports.
_LOADED = """[
    process.cwd(), process.argv[1], ...Object.keys(process.mainModule?.constructor._cache ?? {})
].join('|')"""


class Inspector(Mapped, NodeDriver):
    async def prepare(self, ask: Ask) -> None:
        if self.can_stop and self.root is None:
            cwd, *loaded = str((await ask("evaluate", {"expression": _LOADED}))["result"]).split("|")
            self.settle_root(loaded, cwd)
