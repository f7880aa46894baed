"""A sandbox with its dependencies in it, and perhaps a project's files and a process that stands by."""

import asyncio
import posixpath
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from broker.environments import tools
from broker.environments.layers import Layers
from broker.environments.tools import Fetched
from broker.errors import BrokerError
from broker.languages.base import BlankSandbox, Command, LaunchContext, Standby
from broker.sandboxes.backend import Image
from broker.sandboxes.in_use import Sandboxes
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import Process
from broker.tasks import Tasks
from broker.workspaces.manifest import Manifest
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.transfer import entries_of, restore_history, send_changes, undo_run

_LOADING_POLL_SECONDS = 0.05
_MOST_LOADING_POLLS = 100


@dataclass(frozen=True)
class Recipe:
    """Sandboxes that are made from equal recipes are alike."""

    image: Image
    # The key of the dependency archive, and the folders that the dependencies add to PATH.
    dependencies: str | None = None
    path: tuple[str, ...] = ()
    # The user who owns the image or dependencies. None if the broker supplied everything.
    owner: str | None = None
    # The project files that the install changed, which the workspace's copies must not overwrite.
    changed: frozenset[str] = frozenset()
    tools: tuple[Fetched, ...] = ()


@dataclass(frozen=True)
class ProjectFiles:
    """One user's workspace and its saved build."""

    owner: str
    # The build's key, which is different for each user and workspace.
    key: str
    build: tuple[str, ...]
    # A session sends what has changed since.
    snapshot: Snapshot = field(compare=False)


@dataclass(frozen=True)
class Variables:
    """What a run adds to the environment of its processes."""

    values: Mapping[str, str]
    templates: tuple[tuple[str, str | None], ...] = ()


@dataclass(frozen=True)
class Ready:
    prepared: "PreparedSandbox"
    sandbox: Sandbox
    variables: Variables
    context: LaunchContext


@dataclass
class Waiting:
    """A standby's process."""

    standby: Standby
    command: Command
    process: Process
    variables: Variables
    socket: str
    # Where its stderr goes, if it is an adapter.
    log: str | None
    # The program that stands by beside an adapter.
    program: "Waiting | None" = None

    @property
    def is_fit(self) -> bool:
        """A program that printed while on standby is unfit, since the run's output would lack that text."""
        return self.process.exit is None and not (self.process.has_printed and self.log is None)

    @property
    def with_program(self) -> list["Waiting"]:
        return [self, self.program] if self.program else [self]

    def suits(self, standby: Standby | None, variables: Variables) -> bool:
        # An adapter does not pass its environment variables on to the program.
        has_same_variables = self.standby.is_adapter or self.variables == variables
        is_same = standby is not None and self.standby.command == standby.command
        return self.is_fit and is_same and has_same_variables

    def can_run(self, command: Command, variables: Variables) -> bool:
        """For a program that stands by beside an adapter."""
        *words, _ = self.command.argv
        script = "".join(command.argv[len(words) : len(words) + 1])
        is_same = replace(command, argv=(*command.argv[: len(words)], self.command.argv[-1])) == self.command
        return self.is_fit and is_same and script.startswith("/") and self.variables == variables


class PreparedSandbox:
    def __init__(
        self,
        name: str,
        recipe: Recipe,
        sandboxes: Sandboxes,
        layers: Layers,
        build: tuple[str, ...] = (),
        lease: int | None = None,
    ) -> None:
        """Starts opening at once, so that a session can claim a sandbox that the pool is still making.

        Given a `lease` epoch, it connects to a sandbox that is already running.
        """
        self.name = name
        self.recipe = recipe
        # The archives of the saved build that it has.
        self.build = build
        self.on_lost: Callable[[str], None] = lambda _: None
        self.on_progress: Callable[[str], None] = lambda _: None
        self.is_lost = False
        self._sandboxes, self._layers = sandboxes, layers
        self._sent: Manifest = {}
        self._has_history = False
        self._waiting: Waiting | None = None
        self._changing_files, self._changing_processes = asyncio.Lock(), asyncio.Lock()
        self._tasks = Tasks()
        self._opening = self._tasks.spawn(
            self._open() if lease is None else sandboxes.reach(name, lease, self._lose)
        )

    async def sandbox(self) -> Sandbox:
        await asyncio.wait([self._opening])
        if self._opening.cancelled():
            raise BrokerError("The sandbox was given up before it had started.")
        return self._opening.result()

    async def restore_build(self, build: tuple[str, ...]) -> None:
        """For a sandbox that has none of the project's files yet."""
        if build and not self.build:
            self.build, sandbox = build, await self.sandbox()
            self.on_progress("restoring the last build")
            await self._layers.unpack(build, sandbox)
            await sandbox.link.request("load_build", archive=build[0])

    async def copy(self, snapshot: Snapshot) -> None:
        """Sends the workspace's files that the sandbox lacks."""
        sandbox, wanted = await self.sandbox(), entries_of(snapshot, less=self.recipe.changed)
        async with self._changing_files:
            if wanted != self._sent or not self._has_history:
                self._has_history = False
                await send_changes(sandbox, snapshot, wanted, self._sent)
                await restore_history(sandbox, snapshot)
                self._has_history = True

    async def undo_run(self, snapshot: Snapshot, *, keeps_outputs: bool) -> bool:
        """Returns whether the sandbox can serve another run."""
        self._has_history, wanted = False, entries_of(snapshot, less=self.recipe.changed)
        return await undo_run(await self.sandbox(), wanted, self._sent, keeps_outputs=keeps_outputs)

    def variables(self, sandbox: Sandbox) -> dict[str, str]:
        """Returns the environment variables that every run in this sandbox has."""
        return {
            "WORKSPACE": sandbox.workspace,
            **tools.variables(sandbox, self.recipe.tools, self.recipe.path),
        }

    async def stand_by(self, standby: Standby, variables: Variables | None = None, cwd: str = ".") -> None:
        async def start(standby: Standby) -> Waiting:
            process, command = Process(sandbox.link, lambda _: None, lambda: None), standby.command(blank)
            log = f"{socket}.log" if standby.is_adapter else None
            folder, env = posixpath.normpath(f"{sandbox.workspace}/{cwd}"), {**command.env, **given.values}
            templates = (*given.templates, *command.last_env.items())
            try:
                await process.spawn(command.argv, folder, env, templates, errors_to=log)
            except BrokerError:
                process.close()
                raise
            return Waiting(standby, command, process, given, socket, log)

        sandbox = await self.sandbox()
        given = variables or Variables(self.variables(sandbox))
        socket = f"{sandbox.scratch}/.debug-{secrets.token_hex(4)}"
        blank = BlankSandbox(sandbox.workspace, sandbox.tools, self.recipe.dependencies is not None, socket)
        async with self._changing_processes:
            await self._dismiss()
            self._waiting = await start(standby)
            names = [*given.values, *dict(given.templates)]
            if standby.program and not any(name.startswith(standby.early_variables) for name in names):
                self._waiting.program = await start(Standby(standby.program))

    async def measure_memory(self, *, whole: bool) -> int:
        """Waits for the standby to load, and returns its memory, or with `whole` that of all processes."""
        link, size = (await self.sandbox()).link, 0
        pids = self._waiting_pids
        for _ in range(_MOST_LOADING_POLLS if whole or pids else 0):
            await asyncio.sleep(_LOADING_POLL_SECONDS)
            earlier = size
            seen = (await link.request("measure_memory", pids=None if whole else pids)).header
            size = max(int(seen["bytes"]), 0)
            if size == earlier and not seen["is_busy"]:
                break
        return size

    async def take_standby(self, standby: Standby | None, variables: Variables) -> Waiting | None:
        """Returns the standby process if it matches what the run needs. Otherwise kills it."""
        async with self._changing_processes:
            waiting = self._waiting
            if waiting and waiting.suits(standby, variables):
                self._waiting = None
                return waiting
            await self._dismiss()
        return None

    async def dismiss_standby(self) -> None:
        async with self._changing_processes:
            await self._dismiss()

    async def kill_processes(self) -> None:
        """Kills every process in the sandbox except the standby."""
        async with self._changing_processes:
            await (await self.sandbox()).link.request("kill", spare=self._waiting_pids)

    def discard(self) -> None:
        self.on_lost = lambda _: None
        self._opening.cancel()
        self._sandboxes.discard_soon(self.name)

    async def release(self) -> None:
        """Disconnects from the sandbox, and leaves it running."""
        self.on_lost, self.is_lost = lambda _: None, True
        self._opening.cancel()
        await self._sandboxes.release(self.name)

    @property
    def _waiting_pids(self) -> list[int]:
        every = self._waiting.with_program if self._waiting else []
        return [waiting.process.pid for waiting in every if waiting.is_fit and waiting.process.pid]

    async def _dismiss(self) -> None:
        waiting, self._waiting = self._waiting, None
        for dismissed in waiting.with_program if waiting else ():
            await dismissed.process.kill()

    async def _open(self) -> Sandbox:
        recipe = self.recipe
        installed = [*(tool.archive for tool in recipe.tools), *filter(None, [recipe.dependencies])]
        if installed:
            self.on_progress("restoring the dependencies")
        sandbox = await self._layers.open(self.name, recipe.image, [*installed, *self.build[:1]], self._lose)
        if recipe.dependencies:
            await sandbox.link.request("note_installed")
        if self.build:
            await self._layers.unpack(self.build[1:], sandbox)
            await sandbox.link.request("load_build", archive=self.build[0])
        return sandbox

    def _lose(self, reason: str) -> None:
        self.is_lost = True
        self.on_lost(reason)
