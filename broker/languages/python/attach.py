"""Stock debugpy, which has none of the additions of `broker.languages.python.debuggee`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from broker.adapters.attaching import DISCONNECT, PathMappingDriver, dap_steps
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Place, Value
from broker.dap.codec import Message
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.languages.base import (
    AttachMethod,
    AttachTarget,
    Command,
    LaunchContext,
    RunCommands,
    debug_server,
    dial,
)
from broker.outbound.debug_server import DetachMessage

ARGUMENTS: Message = {
    "justMyCode": False,
    "showReturnValue": False,
    "variablePresentation": {"special": "hide", "function": "hide", "class": "hide", "protected": "inline"},
}
# debugpy keeps function breakpoints after a client leaves, and they would freeze the program.
DETACH_MESSAGE = DetachMessage(dap_steps(("setFunctionBreakpoints", {"breakpoints": []}), DISCONNECT))
_HELLO, _ATTACH = dap_steps(("initialize", {"adapterID": "debugpy"}), ("attach", ARGUMENTS), first=100)
_GREETING = (_HELLO, _ATTACH._replace(answer='"event": ?"initialized"'))

# Lists the program's folder, script and modules outside the standard library. It reads `__dict__`, since an
# attribute access would make a lazy module load itself.
_LOADED = """(lambda os, sys: '|'.join([os.getcwd(), *map(os.path.abspath, sys.argv[:1]), *{
    path for module in list(sys.modules.values()) if type(module) is type(os)
    for path in [str(module.__dict__.get('__file__'))]
    if '/debugpy/' not in path and ('-packages/' in path or not path.startswith(os.path.dirname(os.__file__)))
}]))(__import__('os'), __import__('sys'))"""
_NO_PREVIEW = re.compile(r"<[\w.<>]+ object at 0x\w+>")
_FALSE = re.compile(r"False|None|-?0(\.0|j)?|b?''|\[\]|\(\)|\{\}|(frozen)?set\(\)|deque\(\[\]\)")
_SIZED = ("list", "tuple", "dict", "set", "frozenset", "deque")


class StockDebugpy(PathMappingDriver):
    async def prepare(self, ask: Ask) -> None:
        if self.root is None:
            answer = await ask("evaluate", {"expression": _LOADED, "context": "clipboard"})
            cwd, *loaded = str(answer["result"]).strip("'\"").split("|")
            self.settle_root(loaded, cwd)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        """debugpy matches only a function's bare name, without its class or module."""
        self.remote.leave(replace(DETACH_MESSAGE, greeting=_GREETING if places else None))
        bare = [replace(place, function=(place.function or "").rpartition(".")[2]) for place in places]
        return await super().set_function_breakpoints(ask, bare)

    def binding(self, described: Message) -> Binding:
        binding = super().binding(described)
        is_absent = not binding.is_verified and "does not exist" in str(described.get("message"))
        return replace(binding, error="the program has no such file where it runs") if is_absent else binding

    def value(self, described: Message) -> Value | None:
        name, text = str(described["name"]), str(described["value"])
        if name == "len()":
            return None
        if name.isdecimal():
            name = f"[{int(name)}]"
        elif str(described.get("evaluateName")).endswith(f"[{name}]"):
            name = f"[{name}]"
        reference, kind = int(described.get("variablesReference") or 0), described.get("type")
        is_opaque = reference and _NO_PREVIEW.fullmatch(text)
        if reference and kind in _SIZED:
            text = re.sub(r"\.\.\.(?=[\])}])", "…", text)
        return Value(name, None if is_opaque else text, str(kind) if kind else None, reference)

    def is_true(self, value: Value) -> bool:
        return not _FALSE.fullmatch(value.text or "object")

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        try:
            return await super().evaluate(ask, frame, expression, timeout)
        except AdapterRefused as error:  # its message is a whole traceback
            raise AdapterRefused(str(error).strip().rpartition("\n")[2]) from None


def _inject_debugpy(target: AttachTarget, context: LaunchContext) -> RunCommands:
    """debugpy uses gdb to inject itself into the process, and connects back from there."""
    # A child process would wait for a debugger that cannot reach it.
    arguments = {"processId": target.pid, "debugpyArgs": ["--configure-subProcess", "False"]}
    # debugpy gives gdb 15 s by default, and a busy machine may need longer to read Python's symbols.
    env = {"DEBUGPY_PROCESS_SPAWN_TIMEOUT": "50"}
    adapter = Command((context.tools["python"], f"{context.tools['debugpy']}/adapter"), env)
    return RunCommands(None, adapter, ARGUMENTS | arguments)


_DEBUGPY = debug_server("debugpy")
ATTACH = {
    "address": AttachMethod(
        _DEBUGPY, StockDebugpy, partial(dial, ARGUMENTS), TOOLS_TOOLCHAIN, DETACH_MESSAGE
    ),
    "pid": AttachMethod(
        replace(_DEBUGPY, transport="stdio", detach_message=DETACH_MESSAGE.steps),
        StockDebugpy,
        _inject_debugpy,
        TOOLS_TOOLCHAIN,
    ),
}
