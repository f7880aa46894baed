"""Sandboxes as plain local processes, each with its own copy of the workspace. They isolate nothing."""

import asyncio
import fcntl
import importlib.util
import json
import os
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import uv

from broker.errors import Unavailable
from broker.link.client import Channel
from broker.resources import PACKAGE
from broker.sandboxes.backend import AttachedContainer, Image, supervisor_options
from broker.settings import Settings

# macOS allows a Unix socket's path 103 bytes, and a sandbox's sockets add up to 70 to this.
_LONGEST_TEMP_PATH = 32
_EXIT_SECONDS = 5


class ProcessBackend:
    description = "local processes with NO isolation: any developer token runs code as this OS user"

    def __init__(self, deployment: str, settings: Settings) -> None:
        temp = tempfile.gettempdir()
        is_short = len(os.fsencode(os.path.realpath(temp))) <= _LONGEST_TEMP_PATH
        self._root = Path(temp if is_short else "/tmp", f"debug-broker-{deployment}")
        self._root_lock = threading.Lock()
        self._settings = settings
        self._supervisors: dict[str, subprocess.Popen[bytes]] = {}
        debugpy = importlib.util.find_spec("debugpy")
        assert debugpy and debugpy.origin
        self.tools = {
            "python": sys.executable,
            "debugpy": str(Path(debugpy.origin).parent),
            "debuggee": str(PACKAGE / "languages/python/debuggee"),
            "uv": uv.find_uv_bin(),
        }
        self.supervisor: tuple[str, ...] = (sys.executable, "-I", "-S", f"{PACKAGE}/supervisor/__main__.py")

    async def start(self, name: str, image: Image, verifier: str) -> Channel:
        try:
            socket_path = await asyncio.to_thread(self._launch, name, verifier)
            return Channel.over(*await asyncio.open_unix_connection(socket_path))
        except OSError as error:
            raise Unavailable(f"Cannot start a sandbox in {self._root}: {error}") from None

    async def reach(self, name: str) -> Channel | None:
        try:
            socket_path = self._root / name / "link"
            return Channel.over(*await asyncio.open_unix_connection(socket_path)) if self._is_ours() else None
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except OSError as error:
            raise Unavailable(f"Cannot reach the sandbox in {self._root}: {error}") from None

    async def remove(self, name: str) -> None:
        await asyncio.to_thread(self._remove, name)

    async def names(self) -> set[str]:
        return {path.name for path in self._root.glob("*")} if self._is_ours() else set()

    async def find_container(self, name: str) -> AttachedContainer | None:
        return None

    def _is_ours(self) -> bool:
        return self._root.is_dir() and self._root.lstat().st_uid == os.getuid()

    def _launch(self, name: str, verifier: str) -> Path:
        folder = self._root / name
        with self._root_lock:
            self._root.mkdir(mode=0o700, exist_ok=True)
            if not self._is_ours():
                raise PermissionError("the folder belongs to another user; remove it or set TMPDIR")
            folder.mkdir()
        folders = {"workspace": folder / "workspace", "home": folder / "home", "scratch": folder / "tmp"}
        for path in folders.values():
            path.mkdir()
        socket_path = folder / "link"
        with (
            socket.create_server(str(socket_path), family=socket.AF_UNIX) as listener,
            (folder / "pid").open("w") as pid_file,
        ):
            # The supervisor inherits the lock, so the pid cannot have been reused while the lock is held.
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            options = {**supervisor_options(self._settings, verifier), "listener_fd": listener.fileno()}
            supervisor = self._supervisors[name] = subprocess.Popen(
                [*self.supervisor, json.dumps({**options, **folders}, default=str)],
                cwd=folder,
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno(), pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(str(supervisor.pid))
        return socket_path

    def _remove(self, name: str) -> None:
        folder = self._root / name
        with suppress(FileNotFoundError, ProcessLookupError, ValueError), (folder / "pid").open() as pid_file:
            pid = int(pid_file.read())
            for request in (signal.SIGTERM, signal.SIGKILL):
                if _is_locked(pid_file.fileno()):
                    os.kill(pid, request)
                deadline = time.monotonic() + _EXIT_SECONDS
                while _is_locked(pid_file.fileno()) and time.monotonic() < deadline:
                    time.sleep(0.005)
        if supervisor := self._supervisors.pop(name, None):
            supervisor.wait()
        _remove_tree(folder)
        with self._root_lock, suppress(OSError):
            self._root.rmdir()  # succeeds only after the last sandbox


def _environment() -> dict[str, str]:
    """Returns only the variables needed to find tools, and none of the broker's settings or secrets."""
    kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return {**kept, "PATH": path, "LANG": "C.UTF-8", "PYTHONUSERBASE": site.getuserbase()}


def _is_locked(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a program left folders that even their owner cannot write to
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                if not child.is_symlink():
                    with suppress(OSError):
                        child.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
