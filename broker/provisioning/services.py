"""Runs a session's compose services.

Each is a sandbox of its own, so it is confined and removed as any other is. It has no network: the broker
relays connections to it from the loopback of the session's sandbox.
"""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from broker.environments.jobs import JobFailed, Requester
from broker.environments.permissions import require_allowed
from broker.errors import BrokerError, InvalidRequest
from broker.link.duplex import Duplex
from broker.outbound.tunnel import Tunnel
from broker.provisioning.compose import Service
from broker.provisioning.facilities import Facilities
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import Process, run_to_end
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.transfer import send_changes

_POLL_SECONDS = 0.1
_HEALTHY_SECONDS = 180
_LOG_BYTES = 1500
# An empty folder mounted over one of these would hide the image's own files.
_SYSTEM_FOLDERS = {
    "/",
    "/bin",
    "/etc",
    "/lib",
    "/opt",
    "/sandbox",
    "/tmp",
    "/usr",
    "/usr/bin",
    "/usr/local/bin",
    "/var",
}
# Kubernetes does not tell an image's entry point. This is the one that the usual images have.
_USUAL_ENTRYPOINT = ("/bin/sh", "-c", 'exec $(command -v docker-entrypoint.sh) "$@"', "entrypoint")


def host_names(services: Sequence[Service]) -> tuple[tuple[str, str], ...]:
    """Each service has a loopback address of its own, so that two can use one port."""
    return tuple(
        (host, _address(number)) for number, service in enumerate(services) for host in service.hosts
    )


@dataclass(frozen=True)
class _Running:
    service: Service
    sandbox: Sandbox
    process: Process
    ports: tuple[int, ...]


class Services:
    def __init__(self, facilities: Facilities) -> None:
        # Whether a database has been started and has not yet been given its tables.
        self.needs_tables = False
        self._facilities = facilities
        self._wanted: Sequence[Service] = ()
        # These are by the service's name.
        self._made_from: dict[str, object] = {}
        self._sandbox_names: defaultdict[str, list[str]] = defaultdict(list)
        self._running: dict[str, _Running] = {}
        self._failures: dict[str, JobFailed] = {}

    @property
    def names(self) -> list[str]:
        return list(self._running)

    async def start(
        self, wanted: Sequence[Service], snapshot: Snapshot, requester: Requester, note: Callable[[str], None]
    ) -> None:
        """The last run's services are kept, with their data, unless they have changed or ended."""
        made_from = {one.name: (one, [snapshot.files[file] for file, _ in one.files]) for one in wanted}
        for name in list(self._made_from):
            running = self._running.get(name)
            is_settled = name in self._failures or (
                running and not (running.process.exit or running.sandbox.link.lost)
            )
            if not is_settled or self._made_from[name] != made_from.get(name):
                self._stop(name)
        self._wanted, new = wanted, [service for service in wanted if service.name not in self._made_from]
        self._made_from |= made_from
        results = await asyncio.gather(
            *(self._start(service, snapshot, requester) for service in new), return_exceptions=True
        )
        errors = {service.name: error for service, error in zip(new, results, strict=True) if error}
        for service in wanted:
            if error := errors.get(service.name) or self._failures.get(service.name):
                if service.is_required or not isinstance(error, BrokerError):
                    raise error
                # Many tests need none of their services, and waiting for this one again would slow them.
                if isinstance(error, JobFailed):
                    self._failures[service.name] = error
                note(f"the service {service.name} of {service.file} is not running. {error}")
        if started := [service for service in new if service.name in self._running]:
            names = ", ".join(service.name for service in started)
            note(f"started {names} of {started[0].file}, for this session alone")

    async def connect(self, tunnel: Tunnel) -> dict[str, str]:
        """Makes the services reachable in the tunnel's sandbox. Returns the variables that say where."""
        env: dict[str, str] = {}
        for number, service in enumerate(self._wanted):
            if (running := self._running.get(service.name)) is None:
                continue
            for port in running.ports:
                await tunnel.listen(port, partial(_relay, running.sandbox, port), _address(number))
            for outer, port in service.published or [(port, port) for port in running.ports]:
                inside = await tunnel.listen(outer, partial(_relay, running.sandbox, port))
                await tunnel.listen(inside, partial(_relay, running.sandbox, port), "::1")
                env = service_variables(service.name, inside) | env
        return env

    def stop(self) -> None:
        for name in list(self._made_from):
            self._stop(name)

    def _stop(self, name: str) -> None:
        for sandbox in self._sandbox_names.pop(name, ()):
            self._facilities.sandboxes.discard_soon(sandbox)
        for known in (self._made_from, self._running, self._failures):
            known.pop(name, None)

    async def _start(self, service: Service, snapshot: Snapshot, requester: Requester) -> None:
        requester.progress(f"starting the service {service.name}")
        require_allowed(service.image, self._facilities.settings)
        image, usual = await self._facilities.images.service(service.image, requester.progress)
        entrypoint = usual.entrypoint if service.entrypoint is None else service.entrypoint
        command = service.command or (() if service.entrypoint else usual.command)
        if entrypoint is None:
            entrypoint = _USUAL_ENTRYPOINT
            command = command or ((service.kind.command,) if service.kind else ())
        argv = [*entrypoint, *command]
        if not argv:
            raise InvalidRequest(f"{service.image} has no command. Give one in {service.file}.")
        folders = {posixpath.dirname(target) for _, target in service.files} - _SYSTEM_FOLDERS
        outermost = (
            folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)
        )
        image = replace(image, writable=tuple(sorted(outermost)))
        about = {"service": service.name, "image": service.image}
        # Its arguments may hold a password, under a name that redaction cannot know.
        async with requester.trail.attempt(requester.caller, "start_service", argv[0], **about):
            sandbox, is_own_user = await self._open(image, service, service.user or usual.user)
            for target, copy in (await _copy_files(sandbox, service, snapshot)).items():
                argv = [word.replace(target, copy) for word in argv]
            # PostgreSQL insists on owning its data folder.
            env = dict(service.env) | ({} if is_own_user else {"PGDATA": f"{sandbox.home}/data"})
            self._running[service.name] = await _run(
                service, sandbox, argv, usual.folder or sandbox.workspace, env
            )
        self.needs_tables |= service.kind is not None and service.kind.has_tables

    async def _open(self, image: Image, service: Service, named: str | None) -> tuple[Sandbox, bool]:
        """Root has no privileges here, so the server runs as the user that it would switch to."""
        sandboxes, has_names = self._facilities.sandboxes, self._facilities.settings.backend != "kubernetes"
        user = (
            named
            if named and named.partition(":")[0] not in ("root", "0")
            else service.kind and service.kind.user
        )
        if user and (has_names or user[0].isdigit()):
            self._sandbox_names[service.name].append(name := sandboxes.new_name("service"))
            try:
                return await sandboxes.open(name, replace(image, user=user), lambda _: None), True
            except BrokerError as error:
                if "no matching entries in passwd" not in str(error):
                    raise
        self._sandbox_names[service.name].append(name := sandboxes.new_name("service"))
        return await sandboxes.open(name, image, lambda _: None), False


def service_variables(name: str, port: int) -> dict[str, str]:
    prefix = "SERVICE_" + re.sub(r"\W", "_", name).upper()
    return {f"{prefix}_HOST": "127.0.0.1", f"{prefix}_PORT": str(port)}


def _address(number: int) -> str:
    return f"127.0.1.{number + 10}"


async def _copy_files(sandbox: Sandbox, service: Service, snapshot: Snapshot) -> dict[str, str]:
    """Returns where each file is that could not be put in its place."""
    await send_changes(sandbox, snapshot, {file: snapshot.files[file] for file, _ in service.files}, {})
    elsewhere = {}
    for file, target in service.files:
        copy = ["/bin/sh", "-c", 'mkdir -p "${2%/*}" && cp -P "$1" "$2"', "copy", f"./{file}", target]
        if (await run_to_end(sandbox.link, copy, sandbox.workspace, {}, lambda _: None)).code != 0:
            elsewhere[target] = f"{sandbox.workspace}/{file}"
    return elsewhere


async def _run(
    service: Service, sandbox: Sandbox, argv: list[str], folder: str, env: dict[str, str]
) -> _Running:
    """Waits until it is healthy and listens. While they set up, the usual images use only a Unix socket."""

    def on_output(data: bytes) -> None:
        log.extend(data)
        del log[:-_LOG_BYTES]

    async def is_healthy() -> bool:
        check = service.health_check
        return not check or (await run_to_end(sandbox.link, check, folder, env, on_output)).code == 0

    log = bytearray()
    process = Process(sandbox.link, on_output, lambda: None)
    await process.spawn(argv, folder, env)
    problem = f"It was not healthy in {_HEALTHY_SECONDS} s"
    deadline = asyncio.get_running_loop().time() + _HEALTHY_SECONDS
    while process.exit is None and asyncio.get_running_loop().time() < deadline:
        if (await process.probe()).ports and await is_healthy():
            return _Running(service, sandbox, process, (await process.probe()).ports)
        await asyncio.sleep(_POLL_SECONDS)
    if process.exit:
        problem = f"It ended {process.exit}"
    lines = dict.fromkeys(filter(None, map(str.strip, log.decode(errors="replace").splitlines())))
    raise JobFailed(f"{problem}: {' '.join(list(lines)[-3:])}")


async def _relay(sandbox: Sandbox, port: int, inside: Duplex) -> None:
    async def copy(source: Duplex, target: Duplex) -> None:
        while data := await source.read():
            await target.write(data)
        await target.end_writing()

    server = Duplex(sandbox.link, stream := sandbox.link.new_stream())
    try:
        await sandbox.link.request("dial", stream=stream, port=port)
        await asyncio.gather(copy(inside, server), copy(server, inside))
    finally:
        server.close()
