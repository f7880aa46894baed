"""What the drivers of attached programs share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from broker.adapters.driver import Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Host, Place, Setup, StackFrame, Value
from broker.adapters.source_roots import Root, find_root
from broker.dap.codec import Message, encode
from broker.outbound.debug_server import DetachMessage
from broker.supervisor.detach import DetachStep

# Beyond any that the broker reaches.
_DETACH_SEQ = 2_000_000_000
_NO_ROOT = "none of the files that it has loaded is in this workspace, so breakpoints may not bind"
_IN_A_CORE = "A core file cannot run or change. Read it with get_stack, get_variables and evaluate."


@dataclass
class Remote:
    """What the drivers of one attachment share."""

    # The workspace's.
    files: Collection[str]
    # Replaces what is said to the debug server when the broker lets go, or is lost.
    leave: Callable[[DetachMessage], None]
    # Settled by the first process. A child has loaded too little to tell by, when it is attached.
    root: Root | None = None


def dap_steps(*requests: tuple[str, Message], first: int = 0, seconds: float = 3) -> tuple[DetachStep, ...]:
    """Each waits for its response."""
    steps = []
    for seq, (command, arguments) in enumerate(requests, _DETACH_SEQ + first):
        message = {"seq": seq, "type": "request", "command": command, "arguments": arguments}
        steps.append(DetachStep(encode(message).decode("latin-1"), rf'"request_seq": ?{seq}\b', seconds))
    return tuple(steps)


DISCONNECT: tuple[str, Message] = ("disconnect", {"terminateDebuggee": False})
# For an adapter in the sandbox, which has let go only when it has ended.
DISCONNECT_AND_END = (dap_steps(DISCONNECT, seconds=10)[0]._replace(answer=None),)


class CoreFileDriver(Driver):
    """Refuses what takes a living program."""

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        raise AdapterRefused(_IN_A_CORE)

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        raise AdapterRefused(_IN_A_CORE)

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return [Binding(None, False, error=_IN_A_CORE) for _ in places]

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return await self.set_breakpoints(ask, "", places)

    async def catch(self, ask: Ask) -> None:
        return


class AttachedDriver(Driver):
    def __init__(self, setup: Setup, host: Host, remote: Remote) -> None:
        super().__init__(setup, host)
        self.remote = remote

    @property
    def root(self) -> Root | None:
        return self.remote.root

    def settle_root(self, loaded: Iterable[str], cwd: str | None = None) -> None:
        found = find_root(loaded, self.remote.files)
        self.host.note(str(found or _NO_ROOT))
        self.remote.root = found or (Root(cwd, ".") if cwd else None)

    async def finish(self, ask: Ask) -> None:
        """The detach message does that. A bare `disconnect` would have some adapters end the program."""


class PathMappingDriver(AttachedDriver):
    """For a debug server that knows files only by the program's own paths."""

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        file = path.removeprefix(self.setup.workspace + "/")
        theirs = self.root.to_theirs(file) if self.root and file != path else None
        return await super().set_breakpoints(ask, theirs or path, places)

    def frame(self, described: Message) -> StackFrame:
        frame = super().frame(described)
        file = self.root and self.root.to_ours(frame.path)
        return replace(frame, path=f"{self.setup.workspace}/{file}") if file in self.remote.files else frame
