"""For each kind of attachment and each language: the adapter, and how it is started. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from broker.adapters.attached import debugpy, delve, node, rdbg
from broker.adapters.attached.base import DISCONNECT_AND_END, Remote
from broker.adapters.attached.gdb import STUB_FAREWELL, AttachedGdb, GdbCore
from broker.adapters.attached.jdi import Jdwp
from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.delve import DELVE
from broker.adapters.driver import Driver
from broker.adapters.gdb import GDB
from broker.adapters.jdi import JDI
from broker.adapters.model import Host, Setup
from broker.adapters.node import NODE
from broker.debugging.attaching.attachment import Attachment
from broker.environments.toolchains import ADAPTER_FOLDER, TOOLS_TOOLCHAIN, Toolchain
from broker.errors import InvalidRequest
from broker.languages.base import Command, Language, Situation, Start
from broker.outbound.tether import Farewell


@dataclass(frozen=True)
class Approach:
    """What is known of the target once the sandbox is there."""

    remote: Remote
    # On the sandbox's loopback, for an address.
    port: int = 0
    pid: int = 0
    # In the sandbox.
    program: str | None = None
    core_file: str | None = None


@dataclass(frozen=True)
class Way:
    base: Adapter
    driver: Callable[[Setup, Host, Remote], Driver]
    start: Callable[[Approach, Situation], Start]
    # None for the language's own.
    toolchain: Toolchain | None = None
    # For the debug server at an address, until the driver leaves another.
    farewell: Farewell = field(default_factory=Farewell)

    def adapter(self, remote: Remote) -> Adapter:
        return replace(
            self.base,
            driver=lambda setup, host: self.driver(setup, host, remote),
            requests=self.base.requests | {"attach"},
            reports_exit=True,
            stack_dump_signal=None,
        )


def _dialled(name: str, requests: frozenset[str] = COMMON_REQUESTS) -> Adapter:
    """A debug server that speaks DAP itself."""
    return Adapter(name, Driver, "listens", requests, "attach")


def _dial(arguments: dict[str, object], approach: Approach, _: Situation) -> Start:
    return Start(None, arguments=arguments, port=approach.port)


def _inject_debugpy(approach: Approach, situation: Situation) -> Start:
    """debugpy has gdb load it into the process, from where it connects back."""
    # A child would wait for a debugger that has no way to it.
    arguments = {"processId": approach.pid, "debugpyArgs": ["--configure-subProcess", "False"]}
    # By default it gives gdb 15 s, in which a busy machine may not have read Python's symbols.
    patience = {"DEBUGPY_PROCESS_SPAWN_TIMEOUT": "50"}
    adapter = Command((situation.tools["python"], f"{situation.tools['debugpy']}/adapter"), patience)
    return Start(None, adapter, debugpy.ARGUMENTS | arguments)


def _gdb(visit: str, approach: Approach, _: Situation) -> Start:
    """As images/native/launch.c starts it."""
    runtime = f"{ADAPTER_FOLDER}/runtime"
    argv = (
        f"{runtime}/ld.so", "--library-path", f"{runtime}/lib", f"{runtime}/bin/gdb",
        "--nx", "--quiet", f"--data-directory={runtime}/share/gdb", "--interpreter=dap",
        "-iex", "set auto-load off", "-iex", "python import debugger.server",
    )  # fmt: skip
    env = {"PYTHONHOME": runtime, "PYTHONPATH": ADAPTER_FOLDER, "PYTHONSAFEPATH": "1", "DEBUG_VISIT": visit}
    env |= {"GCONV_PATH": f"{runtime}/lib/gconv", "LC_ALL": "C.UTF-8"}
    target = {"processId": approach.pid, "port": approach.port, "coreFile": approach.core_file}
    return Start(None, Command(argv, env), target | {"program": approach.program})


def _delve(approach: Approach, situation: Situation) -> Start:
    argv = (f"{ADAPTER_FOLDER}/dlv", "dap", "--check-go-version=false")
    adapter = Command((*argv, f"--client-addr=unix:{situation.debug_socket}"), {"USER": "debug"})
    if approach.core_file is None:
        return Start(None, adapter, delve.ARGUMENTS | {"mode": "local", "processId": approach.pid})
    core = {"mode": "core", "program": approach.program, "coreFilePath": approach.core_file}
    return Start(None, adapter, delve.ARGUMENTS | core | {"stopOnEntry": True})


def _node(approach: Approach, situation: Situation) -> Start:
    adapter = Command(("node", f"{ADAPTER_FOLDER}/adapter/main.cjs", situation.debug_socket))
    return Start(None, adapter, {"port": approach.port})


def _jdi(approach: Approach, situation: Situation) -> Start:
    argv = (
        "java", f"-XX:SharedArchiveFile={ADAPTER_FOLDER}/adapter.jsa", "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC", "-cp", f"{ADAPTER_FOLDER}/adapter.jar:{ADAPTER_FOLDER}/gson.jar",
        "debugbroker.adapter.Main", str(approach.port), "0", situation.debug_socket,
    )  # fmt: skip
    entry = approach.program or situation.workspace
    return Start(None, Command(argv), {"workspace": situation.workspace, "entry": entry})


_DEBUGPY = _dialled("debugpy")
_GDB = replace(GDB, transport="stdio", start_request="attach")
_NATIVE = ("c", "cpp", "rust")

_BY_ADDRESS = {
    "python": Way(
        _DEBUGPY, debugpy.StockDebugpy, partial(_dial, debugpy.ARGUMENTS), TOOLS_TOOLCHAIN, debugpy.FAREWELL
    ),
    # Node and the JVM drop a client's breakpoints, and go on, when its connection closes.
    **dict.fromkeys(
        ("javascript", "typescript"),
        Way(replace(NODE, start_request="attach"), node.Inspector, _node),
    ),
    "java": Way(JDI, Jdwp, _jdi),
    "go": Way(
        _dialled("Delve", DELVE.requests),
        delve.HeadlessDelve,
        partial(_dial, delve.ARGUMENTS | {"mode": "remote"}),
        TOOLS_TOOLCHAIN,
        delve.FAREWELL,
    ),
    "ruby": Way(
        _dialled("rdbg"), rdbg.StockRdbg, partial(_dial, rdbg.ARGUMENTS), TOOLS_TOOLCHAIN, rdbg.FAREWELL
    ),
    **dict.fromkeys(_NATIVE, Way(_GDB, AttachedGdb, partial(_gdb, "remote"), farewell=STUB_FAREWELL)),
}
_BY_SIDECAR = {
    **dict.fromkeys(
        _NATIVE, Way(replace(_GDB, farewell=DISCONNECT_AND_END), AttachedGdb, partial(_gdb, "process"))
    ),
    "go": Way(
        replace(DELVE, start_request="attach", farewell=DISCONNECT_AND_END), delve.AttachedDelve, _delve
    ),
}
_WAYS: dict[str, dict[str, Way]] = {
    "address": _BY_ADDRESS,
    "container": _BY_SIDECAR,
    "pod": _BY_SIDECAR,
    "pid": {
        "python": Way(
            replace(_DEBUGPY, transport="stdio", farewell=debugpy.FAREWELL.steps),
            debugpy.StockDebugpy,
            _inject_debugpy,
            TOOLS_TOOLCHAIN,
        )
    },
    "core_file": {
        **dict.fromkeys(_NATIVE, Way(_GDB, GdbCore, partial(_gdb, "core"))),
        "go": Way(DELVE, delve.DelveCore, _delve),
    },
}


def way_to(wanted: Attachment, language: Language) -> Way:
    ways = _WAYS[wanted.kind]
    if language.name in ways:
        return ways[language.name]
    has_server = language.name in _BY_ADDRESS and wanted.kind != "core_file"
    raise InvalidRequest(
        f"`{wanted.kind}` is for {', '.join(ways)}, and this seems to be {language.name}. If it is not, pass "
        "`language`." + " If it is, start it with its debug server, and give that `address`." * has_server
    )
