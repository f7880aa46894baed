"""The engine, Docker or Podman, whose client blocks: calls go through a bounded pool of threads."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import docker
from docker.errors import APIError, DockerException, InvalidConfigFile, create_api_error_from_http_exception
from requests import RequestException, Response
from urllib3.exceptions import HTTPError

from broker.errors import Unavailable
from broker.sandboxes.docker.facts import EngineFacts
from broker.sandboxes.docker.sockets import engine_environment
from broker.tasks import within

T = TypeVar("T")

COMPOSE_PROJECT = "com.docker.compose.project"
_THREADS = 8
_BUILD_THREADS = 2


class EngineRefusal(Unavailable):
    """The engine answered, with an error."""

    def __init__(self, error: APIError) -> None:
        super().__init__(f"Docker refused: {error.explanation}")
        self.status = error.status_code


@dataclass(frozen=True)
class OwnContainer:
    id: str
    can_join_networks: bool
    # The compose project that it belongs to.
    project: str | None


class Engine:
    def __init__(self) -> None:
        try:
            self._client = docker.from_env(
                environment=engine_environment(), max_pool_size=_THREADS + _BUILD_THREADS
            )
            self.facts = EngineFacts.read(self._client.api)
        except InvalidConfigFile as error:
            raise Unavailable(f"Docker's config.json cannot be read: {error}. Mend or remove it.") from None
        except (DockerException, RequestException) as error:
            raise _unreachable(error) from None
        self._pool = ThreadPoolExecutor(_THREADS, "docker")
        self._builds = asyncio.Semaphore(_BUILD_THREADS)

    async def call(self, work: Callable[[Any], T], *, is_build: bool = False) -> T:
        """Run `work` on the low-level client."""
        try:
            if not is_build:
                return await asyncio.get_running_loop().run_in_executor(self._pool, work, self._client.api)
            async with self._builds:
                return await _abandonable(lambda: work(self._client.api))
        except APIError as error:
            raise EngineRefusal(error) from None
        except (DockerException, RequestException, HTTPError) as error:
            raise _unreachable(error) from None

    async def call_if_present(self, work: Callable[[Any], T]) -> T | None:
        try:
            return await self.call(work)
        except EngineRefusal as refusal:
            if refusal.status != 404:
                raise
        return None

    async def upgrade(
        self, path: str, body: bytes = b""
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """POSTs, and keeps the connection. The Docker SDK's way loses bytes that come with the headers."""
        api = self._client.api
        socket_path = getattr(api.get_adapter(api.base_url), "socket_path", None)
        if socket_path is None:
            raise Unavailable(
                "A broker on the host needs the engine's Unix socket, not TLS or SSH. "
                "Point DOCKER_HOST at the socket, or run the broker with `docker compose up`."
            )
        headers = "Host: docker\r\nContent-Type: application/json\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
        headers += f"Content-Length: {len(body)}\r\n"
        try:
            with ExitStack() as on_failure:
                reader, writer = await asyncio.open_unix_connection(socket_path)
                on_failure.callback(writer.close)
                writer.write(f"POST /v{api.api_version}/{path} HTTP/1.1\r\n{headers}\r\n".encode() + body)
                answer = await within(api.timeout, reader.readuntil(b"\r\n\r\n"))
                status = answer.decode(errors="replace").splitlines()[0].partition(" ")[2]
                if not status.startswith(("101", "200")):
                    raise Unavailable(f"Docker refused to connect to the sandbox: {status}")
                on_failure.pop_all()
        except (OSError, EOFError) as error:
            raise _unreachable(error) from None
        return reader, writer

    async def own_container(self) -> OwnContainer | None:
        """The container that this process runs in, if it is one of this engine's."""
        with suppress(OSError):
            mounts = await asyncio.to_thread(Path("/proc/self/mountinfo").read_text)
            found = re.search(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ", mounts)
            if found and (own := await self.call_if_present(lambda api: api.inspect_container(found[1]))):
                mode, labels = own["HostConfig"]["NetworkMode"], own["Config"]["Labels"] or {}
                has_network = mode not in ("host", "none") and not mode.startswith("container:")
                return OwnContainer(found[1], has_network, labels.get(COMPOSE_PROJECT))
        return None

    def close(self) -> None:
        self._pool.shutdown()
        self._client.close()


def require_success(response: Response) -> None:
    """For a request that the SDK has no call for. It raises as the SDK would."""
    try:
        response.raise_for_status()
    except RequestException as error:
        create_api_error_from_http_exception(error)  # type: ignore[arg-type]


def _abandonable(work: Callable[[], T]) -> asyncio.Future[T]:
    """Runs a build in a daemon thread. A pool's thread would block the exit that cancels the build."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="docker-build", daemon=True).start()
    return asyncio.wrap_future(outcome)


def _unreachable(error: Exception) -> Unavailable:
    cause = re.findall(r"\w+Error\((?:\d+, )?'([^']+)'\)", str(error)) or [str(error)]
    advice = (
        "Join the group that owns its socket. Under SELinux, a broker's container needs `label=disable`."
        if cause[-1] == "Permission denied"
        else "Start Docker, or Podman's socket (`systemctl --user start podman.socket`), or set DOCKER_HOST."
    )
    return Unavailable(
        f"Cannot reach a Docker engine ({cause[-1]}). {advice} "
        "To run programs with no isolation instead, use `debug-broker serve --backend process`."
    )
