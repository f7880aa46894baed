"""Serves the broker's requests. It moves bytes and starts processes, and knows nothing of DAP."""

import errno
import itertools
import json
import os
import re
import signal
import socket
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from broker.link.frames import MAX_PAYLOAD_BYTES, Header, LinkFrame
from broker.supervisor import files, probes
from broker.supervisor.builds import Builds
from broker.supervisor.detach import DetachStep
from broker.supervisor.listener import Listener
from broker.supervisor.loop import Loop
from broker.supervisor.processes import Processes, descendants, other_processes
from broker.supervisor.saved_builds import SavedBuilds
from broker.supervisor.state_store import StateStore
from broker.supervisor.streams import Stream
from broker.supervisor.watch import Watch
from broker.supervisor.workspace import Workspace

_TICK_SECONDS = 0.5
_DISK_CHECK_SECONDS = 2
_MOST_STREAMS = 256
_DIAL_SECONDS = 1
# Where servers keep their data.
_SERVICE_DATA = tuple(map(Path, ("/var", "/data", "/run", "/srv", "/bitnami")))


@dataclass(frozen=True)
class Config:
    verifier: str
    workspace: Path
    home: Path
    scratch: Path
    silence_seconds: float
    disk_bytes: int
    is_service: bool = False


class Supervisor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._loop = Loop()
        self._processes = Processes()
        self._workspace = Workspace(config.workspace)
        self._builds = Builds(self._workspace, config.home, self._loop)
        self._saved_builds = SavedBuilds(self._builds, config.home)
        self._watch: Watch | None = None
        self._measuring_disk = threading.Lock()
        self._streams: dict[str, Stream] = {}
        self._outputs: dict[str, Stream] = {}
        self._listeners: dict[str, socket.socket] = {}
        self._state_store = StateStore(self._streams)
        self._numbers = itertools.count(1)
        self._over_disk_limit = False
        self._stopping = False
        self._silence_seconds = config.silence_seconds
        self._exits_with_link = False
        self._detach_messages: dict[str, list[DetachStep]] = {}
        self._all_confirmed = True
        self.listener = Listener(self._loop, config.verifier, self._serve)
        self._operations: dict[str, Callable[[Header, bytes], LinkFrame | None]] = {
            "hello": self._hello,
            "ping": lambda _, __: None,
            "write_files": lambda ask, data: self._workspace.write(ask["entries"], data),
            "write_scratch": lambda ask, data: files.write_files(config.scratch, ask["entries"], data),
            "remove_files": lambda ask, _: self._workspace.remove(ask["paths"]),
            "begin_install": self._begin_install,
            "end_install": self._end_install,
            "note_installed": lambda _, __: self._builds.note_installed(),
            "review_build": self._review_build,
            "begin_build": lambda _, __: self._builds.begin(),
            "end_build": lambda ask, _: self._builds.end(ask["result"], ask["was_cut_short"]),
            "note_stopped": lambda _, __: self._builds.note_stopped(),
            "load_build": lambda ask, _: self._saved_builds.load(ask["archive"]),
            "begin_saving_build": lambda ask, _: self._saved_builds.begin(ask),
            "read_saved_build": lambda _, __: self._saved_builds.next_part(),
            "reset_files": self._reset_files,
            "list_scratch": lambda ask, _: files.list_folder(config.scratch, ask["path"]),
            "hold_scratch": lambda ask, _: files.hold(config.scratch, ask["path"], ask["name"], ask["moves"]),
            "remove_scratch": lambda ask, _: files.remove(config.scratch, ask["path"]),
            "read_file": lambda ask, _: files.read_file(ask["path"], ask["offset"]),
            "find": lambda ask, _: LinkFrame({"paths": files.find(config.home, ask["ending"])}),
            "spawn": self._spawn,
            "kill": lambda ask, _: self._kill_all(spare=ask.get("spare") or ()),
            "exit_with_link": self._exit_with_link,
            "detach_message": self._update_detach_message,
            "detach": lambda _, __: LinkFrame({"is_confirmed": self._detach(*self._detach_messages)}),
            "other_processes": lambda _, __: LinkFrame({"processes": other_processes()}),
            "listen": self._listen,
            "dial": self._dial,
            "probe": self._probe,
            "measure_memory": self._measure_memory,
            "signal": lambda ask, _: self._processes.send(ask["pid"], signal.Signals[ask["name"]]),
            "write": lambda ask, data: LinkFrame({"unsent": self._streams[ask["stream"]].write(data)}),
            "end_input": lambda ask, _: self._streams[ask["stream"]].end_input(),
            "ack": self._acknowledge,
            "save_state": lambda _, __: None,
            "read_state": lambda _, __: LinkFrame(
                {"streams": [*self._streams, *self._listeners]}, self._state_store.parts()
            ),
            "journal": lambda _, __: self._state_store.journal(),
            "replay": lambda ask, _: self._streams[ask["stream"]].replay(),
            "close": self._close,
        }

    def run(self) -> None:
        self._handle_signals()
        threading.Thread(target=self._watch_disk, daemon=True).start()
        try:
            while not self._stopping:
                self._loop.run_once(_TICK_SECONDS)
                if time.monotonic() - self.listener.last_heard > self._silence_seconds:
                    break
                if self._exits_with_link and not self.listener.has_broker:
                    break
                if self._over_disk_limit:
                    self._over_disk_limit = False
                    self._kill_all("disk")
        finally:
            self._kill_all()

    def _kill_all(self, cause: str | None = None, spare: Collection[int] = ()) -> None:
        # Detach first, since a killed debugger leaves its breakpoints in the program.
        self._detach(*self._detach_messages)
        self._processes.kill_all(cause, spare)

    def _exit_with_link(self, ask: Header, _: bytes) -> None:
        """Makes the supervisor exit when this link closes or falls silent, without awaiting a new broker."""
        self._silence_seconds, self._exits_with_link = ask["seconds"], True

    def _update_detach_message(self, ask: Header, _: bytes) -> None:
        self._detach_messages[ask["stream"]] = [DetachStep(*step) for step in ask["steps"]]

    def _detach(self, *names: str) -> bool:
        """Sends these streams' detach messages. Returns whether every one so far was confirmed."""
        for name in names:
            if (steps := self._detach_messages.pop(name, None)) and (stream := self._streams.get(name)):
                self._all_confirmed &= stream.send_detach_message(steps)
                self.listener.last_heard = time.monotonic()
        return self._all_confirmed

    def _handle_signals(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        # Handled even if our parent ignored them, so that programs start with the defaults.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _, __: None)

        def on_signal() -> None:
            # As PID 1, ignore SIGTERM, so that a program's `kill 1` cannot end the sandbox.
            if signal.SIGTERM in os.read(woken, 4096) and os.getpid() != 1:
                self._stopping = True
            self._processes.reap()

        self._loop.on_readable(woken, on_signal)

    def _watch_disk(self) -> None:
        config = self._config
        pause: float = _DISK_CHECK_SECONDS
        while True:
            time.sleep(pause)
            began = time.monotonic()
            with self._measuring_disk:
                watch = self._watch
                project = watch.places() if watch and watch.is_complete else [config.workspace]
                data = _SERVICE_DATA if config.is_service else ()
                used = files.disk_usage([*project, config.home, config.scratch, *data])
            self._over_disk_limit = used > config.disk_bytes
            pause = max(_DISK_CHECK_SECONDS, 50 * (time.monotonic() - began))

    def _serve(self, request: LinkFrame) -> None:
        try:
            if change := request.header.get("state"):
                self._state_store.save(change)
            reply = self._operations[request.header["op"]](*request) or LinkFrame({})
        except OSError as error:
            kind = errno.errorcode.get(error.errno or 0, type(error).__name__)
            reply = LinkFrame({"error": str(error), "kind": kind})
        except (BufferError, LookupError, TypeError, ValueError) as error:
            reply = LinkFrame({"error": str(error), "kind": type(error).__name__})
        if "id" in request.header:
            self.listener.send({**reply.header, "reply": request.header["id"]}, reply.payload)

    def _hello(self, _: Header, __: bytes) -> LinkFrame:
        folders = {name: str(getattr(self._config, name)) for name in ("workspace", "home", "scratch")}
        return LinkFrame({**folders, "path": os.environ.get("PATH", os.defpath), "uid": os.getuid()})

    def _begin_install(self, _: Header, __: bytes) -> None:
        with self._measuring_disk:
            self._watch = Watch(self._config.workspace, self._workspace.sources, self._loop)

    def _end_install(self, ask: Header, _: bytes) -> None:
        """Writes what the install did to a file, and leaves in the workspace only what it made or changed."""
        if self._watch is None:
            raise LookupError("no install has begun")
        self._kill_all()
        changed = self._workspace.changed_sources()
        Path(ask["report"]).write_text(json.dumps({**self._watch.finish(), "changed": changed}))
        self._watch = None
        self._workspace.remove(sorted(self._workspace.sources.keys() - changed, reverse=True))

    def _review_build(self, ask: Header, _: bytes) -> LinkFrame:
        self._saved_builds.ignored = tuple(f"{self._config.home}/{path}" for path in ask["ignores"])
        self._builds.review(ask["request"], ask["follows"])
        if ask["request"] and self._builds.result is None:
            listing = "".join(f"{self._config.workspace}/{name}\n" for name in self._builds.edits)
            files.write_file(self._config.scratch, {"path": ask["edits"]}, os.fsencode(listing))
        return LinkFrame({"result": self._builds.result})

    def _reset_files(self, ask: Header, _: bytes) -> LinkFrame:
        changed = json.dumps(self._builds.reset(ask["keeps_outputs"])).encode()
        if len(changed) > MAX_PAYLOAD_BYTES:
            raise ValueError("too many files have changed")
        return LinkFrame({}, changed)

    def _acknowledge(self, ask: Header, _: bytes) -> None:
        self._streams[ask["stream"]].acknowledge(ask["offset"])

    def _spawn(self, ask: Header, _: bytes) -> LinkFrame:
        def on_exit(event: Header) -> None:
            if stream := self._streams.get(name):
                # Relay the debugger's last messages first, since the broker reads none after the exit.
                for other in self._streams.values():
                    other.drain()
                stream.announce(event)

        name = ask["stream"]
        homes = {"HOME": str(self._config.home), "TMPDIR": str(self._config.scratch)}
        env = {**os.environ, **homes, "PWD": ask["cwd"], **ask["env"]}
        for variable, template in ask.get("env_templates", []):
            if template is None:
                env.pop(variable, None)
            else:
                env[variable] = _fill(template, env)
        argv = [_fill(word, env) if word in ask.get("word_templates", []) else word for word in ask["argv"]]
        pid, output, stdin = self._processes.spawn(argv, ask["cwd"], env, ask.get("errors_to"), on_exit)
        before_relay = self._drain_outputs if ask.get("errors_to") else None
        self._streams[name] = Stream(self._loop, self.listener, name, output, stdin, before_relay)
        if not before_relay:
            self._outputs[name] = self._streams[name]
        return LinkFrame({"pid": pid})

    def _probe(self, ask: Header, _: bytes) -> LinkFrame:
        pipe = self._streams[ask["stream"]].empty_input()
        pids = descendants()
        wants_input, ports = pipe is not None and probes.is_reading(pids, pipe), probes.listening_ports(pids)
        return LinkFrame({"wants_input": wants_input, "ports": ports, "is_busy": probes.is_busy(pids)})

    def _measure_memory(self, ask: Header, _: bytes) -> LinkFrame:
        """Measures the memory of some processes, or of all of them including the supervisor."""
        pids = ask["pids"] or descendants()
        measured = pids if ask["pids"] else [*pids, os.getpid()]
        return LinkFrame({"bytes": probes.resident_bytes(measured), "is_busy": probes.is_busy(pids)})

    def _listen(self, ask: Header, _: bytes) -> LinkFrame:
        """Listens on loopback at `port`, or else any free port. Or else on the Unix socket at `path`."""
        if "port" in ask:
            host = ask.get("host", "127.0.0.1")
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                listener = socket.create_server((host, ask["port"]), family=family, backlog=128)
            except OSError:
                listener = socket.create_server(("127.0.0.1", 0), backlog=128)
            where = {"port": listener.getsockname()[1]}
        else:
            where = {"path": ask["path"]}
            listener = socket.create_server(where["path"], family=socket.AF_UNIX, backlog=128)
        listener.setblocking(False)
        self._listeners[ask["stream"]] = listener
        self._loop.on_readable(listener.fileno(), lambda: self._accept(ask["stream"], listener))
        return LinkFrame(where)

    def _dial(self, ask: Header, _: bytes) -> None:
        if "path" in ask:
            with socket.socket(socket.AF_UNIX) as peer:
                peer.settimeout(_DIAL_SECONDS)
                peer.connect(ask["path"])
                self._relay(ask["stream"], peer)
            return
        try:
            peer = socket.create_connection(("127.0.0.1", ask["port"]), _DIAL_SECONDS)
        except ConnectionRefusedError:
            peer = socket.create_connection(("::1", ask["port"]), _DIAL_SECONDS)
        self._relay(ask["stream"], peer)

    def _relay(self, name: str, peer: socket.socket) -> None:
        if peer.family != socket.AF_UNIX:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ends = os.dup(peer.fileno()), peer.detach()
        self._streams[name] = Stream(self._loop, self.listener, name, *ends, self._drain_outputs)

    def _accept(self, listener_name: str, listener: socket.socket) -> None:
        try:
            peer, _ = listener.accept()
        except OSError:
            return
        if len(self._streams) >= _MOST_STREAMS:
            peer.close()
            return
        name = f"{listener_name}.{next(self._numbers)}"
        self._relay(name, peer)
        self.listener.send({"event": "accepted", "stream": listener_name, "connection": name})

    def _drain_outputs(self) -> None:
        for output in self._outputs.values():
            output.drain()

    def _close(self, ask: Header, _: bytes) -> None:
        self._detach(ask["stream"])
        self._outputs.pop(ask["stream"], None)
        if stream := self._streams.pop(ask["stream"], None):
            stream.close()
        if listener := self._listeners.pop(ask["stream"], None):
            if listener.family == socket.AF_UNIX:
                Path(listener.getsockname()).unlink(missing_ok=True)
            self._loop.close(listener.detach())


def _fill(template: str, env: dict[str, str]) -> str:
    """If NAME is not set, `${NAME}` stays as it is and `${NAME:-}` is empty."""
    return re.sub(
        r"\$\{(\w+)(:-)?\}", lambda match: env.get(match[1], "" if match[2] else match[0]), template
    )
