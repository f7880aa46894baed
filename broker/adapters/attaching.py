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

# Detach requests are numbered from here, above any `seq` that the broker reaches.
_DETACH_SEQ = 2_000_000_000
_NO_ROOT = "none of the files that it has loaded is in this workspace, so breakpoints may not bind"
_IN_A_CORE = "A core file cannot run or change. Read it with get_stack, get_variables and evaluate."


@dataclass
class Remote:
    """What the drivers of one attachment share."""

    # The workspace's files.
    files: Collection[str]
    # Replaces the detach message, which is sent to the debug server when the broker detaches or dies.
    leave: Callable[[DetachMessage], None]
    # Set by the first process. A child has loaded too few files to find the root when it is attached.
    root: Root | None = None


def dap_steps(*requests: tuple[str, Message], first: int = 0, seconds: float = 3) -> tuple[DetachStep, ...]:
    """Builds a detach step for each request. Each step waits for its response."""
    steps = []
    for seq, (command, arguments) in enumerate(requests, _DETACH_SEQ + first):
        message = {"seq": seq, "type": "request", "command": command, "arguments": arguments}
        steps.append(DetachStep(encode(message).decode("latin-1"), rf'"request_seq": ?{seq}\b', seconds))
    return tuple(steps)


DISCONNECT: tuple[str, Message] = ("disconnect", {"terminateDebuggee": False})
# An adapter in the sandbox has detached only once it has exited, so this step waits for the exit.
DISCONNECT_AND_END = (dap_steps(DISCONNECT, seconds=10)[0]._replace(answer=None),)


class CoreFileDriver(Driver):
    """Refuses the requests that need a live program."""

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
        """Does nothing, since the detach message disconnects. A bare `disconnect` can end the program."""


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
