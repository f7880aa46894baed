"""Puts our handlers into gdb's DAP server, which keeps the transport, the threads and cancelling.

This reaches into `gdb.dap`, which is why gdb's major version is pinned.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import gdb
from gdb.dap import breakpoint as stock_breakpoints
from gdb.dap import events as stock_events
from gdb.dap.server import NotStoppedException, Server, _commands, send_event, send_gdb_with_response

from debugger import (
    attachments,
    breakpoints,
    expressions,
    failures,
    frames,
    moves,
    register_sets,
    sources,
    standby,
    unity,
    variables,
)
from debugger.control import Control

_RESULT_ROOM = 2000
_SETTINGS = (
    "set confirm off",
    "set debuginfod enabled off",
    "set index-cache enabled off",
    "set libthread-db-search-path $pdir:/opt/debug-adapter/runtime/lib",
    "set print frame-arguments none",
    "set print frame-info location",
    "set print finish off",
    "set print thread-events off",
    "set style enabled off",
    "set unwind-on-signal on",
    "handle all nostop noprint pass",
    "handle SIGINT nostop noprint pass",
    "handle SIGSTOP stop nopass",
)

control = attachments.KINDS.get(os.environ.get("DEBUG_ATTACHMENT", ""), Control)()


def _handles(command: str, *, when_running: bool = False) -> Callable[[Callable[..., Any]], None]:
    def register(handler: Callable[..., Any]) -> None:
        def checked(**arguments: object) -> object:
            if control.is_running and not when_running:
                raise NotStoppedException
            return handler(arguments)

        def answer(**arguments: object) -> object:
            with control.held() if command.endswith("Breakpoints") else nullcontext():
                return send_gdb_with_response(lambda: checked(**arguments))

        _commands[command] = answer

    return register


@_handles("initialize")
def _initialize(_: dict[str, Any]) -> object:
    """gdb's own would say that it is ready for breakpoints before it has a program."""
    return {"supportsConfigurationDoneRequest": True, "supportsCancelRequest": True}


@_handles("launch")
def _launch(arguments: dict[str, Any]) -> object:
    for setting in _SETTINGS:
        gdb.execute(setting, to_string=True)
    failures.workspace = arguments["workspace"]
    if "home" in arguments and not arguments.get("isPrebuilt"):
        moves.folder = Path(arguments["home"], ".cache/mir")
    control.shows_results = arguments["showResults"]
    control.attach(stop_on_entry=arguments["stopOnEntry"])
    if arguments.get("unityTest"):
        unity.run_only(arguments["unityTest"])
    if arguments.get("recording"):
        control.record(arguments["recording"])
    is_debuggable = not arguments.get("isPrebuilt") or sources.relocate(Path(failures.workspace))
    send_event("initialized")
    is_prebuilt_rust = bool(arguments.get("isPrebuilt")) and control.is_rust
    return {"hasDebugInformation": is_debuggable, "isPrebuiltRust": is_prebuilt_rust}


def _serve_attachment(attachment: attachments.Attachment) -> None:
    stock_server: Any = sys.modules[Server.__module__]  # `gdb.dap.server` is the instance
    read, stock_disconnect = stock_server.read_json, _commands["disconnect"]
    last_words = [{"seq": 0, "type": "request", "command": "disconnect"}]

    @_handles("attach")
    def _attach(arguments: dict[str, Any]) -> object:
        for setting in _SETTINGS:
            gdb.execute(setting, to_string=True)
        warning = attachment.enter(arguments)
        send_event("initialized")
        return {"sources": sources.own_files(), "warning": warning}

    def read_request(stream: object) -> object:
        """The end of the stream counts as a `disconnect`."""
        request = read(stream) or (last_words.pop() if last_words else None)
        if request and request.get("command") == "disconnect":
            attachment.on_dismissed()
        return request

    def disconnect(**_: object) -> None:
        try:
            send_gdb_with_response(attachment.leave)
        finally:
            stock_disconnect()

    stock_server.read_json, _commands["disconnect"] = read_request, disconnect


@_handles("setBreakpoints", when_running=True)
def _set_breakpoints(arguments: dict[str, Any]) -> object:
    return {"breakpoints": breakpoints.set_lines(arguments["source"]["path"], arguments["breakpoints"])}


@_handles("setFunctionBreakpoints", when_running=True)
def _set_function_breakpoints(arguments: dict[str, Any]) -> object:
    return {"breakpoints": breakpoints.set_functions(arguments["breakpoints"])}


@_handles("setExceptionBreakpoints", when_running=True)
def _set_exception_breakpoints(arguments: dict[str, Any]) -> None:
    recorder = control.recorder
    failures.watch(recorder.filters if recorder and recorder.is_on else arguments["filters"])


@_handles("endRecording", when_running=True)
def _end_recording(_: dict[str, Any]) -> None:
    if control.recorder:
        control.recorder.end()


@_handles("pause", when_running=True)
def _pause(_: dict[str, Any]) -> None:
    control.pause()


for _request, _command in {
    "configurationDone": "continue",
    "continue": "continue",
    "next": "next",
    "stepIn": "step",
    "stepOut": "finish",
}.items():
    _handles(_request)(lambda arguments, command=_command: control.resume(command, arguments.get("threadId")))


@_handles("stackTrace")
def _stack_trace(arguments: dict[str, Any]) -> object:
    return frames.stack(arguments["threadId"], arguments.get("startFrame", 0), arguments.get("levels", 0))


@_handles("scopes")
def _scopes(arguments: dict[str, Any]) -> object:
    return {"scopes": variables.scopes(arguments["frameId"], control.returned)}


@_handles("variables")
def _variables(arguments: dict[str, Any]) -> object:
    page = arguments.get("start", 0), arguments.get("count", 0)
    return {"variables": variables.children(arguments["variablesReference"], *page, arguments.get("name"))}


@_handles("evaluate")
def _evaluate(arguments: dict[str, Any]) -> object:
    described = _evaluated(arguments["expression"], arguments["frameId"])
    return {"result": described.pop("value"), **described}


@_handles("setExpression")
def _set_expression(arguments: dict[str, Any]) -> object:
    _evaluated(f"{arguments['expression']} = {arguments['value']}", arguments["frameId"])
    described = _evaluated(arguments["expression"], arguments["frameId"])
    frame = frames.select(arguments["frameId"])
    symbol = frames.local_symbols(frame).get(arguments["expression"])
    if symbol and frame.language() == "rust" and moves.is_immutable(symbol):
        described["value"] = f"{described['value']} (not `mut`, so the program may go on with its old value)"
    return described


def _evaluated(expression: str, frame_id: int) -> dict[str, object]:
    frames.select(frame_id)
    with expressions.other_threads_still():
        value = expressions.evaluate(expression)
    described = variables.describe(value, frame_id, _RESULT_ROOM)
    root = re.match(r"[\s&*(]*(\w*)", expression)
    return variables.with_remark(described, root and variables.remarks(frames.select(frame_id)).get(root[1]))


def _discard_console(own: Server) -> None:
    """What gdb prints for a person would be taken for the program's output."""
    while os.read(own.child_stream.fileno(), 65536):
        pass


register_sets.hide_sme_without_sve()
if isinstance(control, attachments.Attachment):
    _serve_attachment(control)
gdb.interrupt = control.interrupt
Server._read_inferior_output = _discard_console
for _event, _listener in (
    (gdb.events.stop, stock_events._on_stop),
    (gdb.events.exited, stock_events._on_exit),
    (gdb.events.cont, stock_events._cont),
    (gdb.events.inferior_call, stock_events._on_inferior_call),
    (gdb.events.new_thread, stock_events._new_thread),
    (gdb.events.thread_exited, stock_events._thread_exited),
    (gdb.events.new_objfile, stock_events._new_objfile),
    (gdb.events.free_objfile, stock_events._objfile_removed),
    (gdb.events.breakpoint_created, stock_breakpoints._bp_created),
    (gdb.events.breakpoint_modified, stock_breakpoints._bp_modified),
    (gdb.events.breakpoint_deleted, stock_breakpoints._bp_deleted),
):
    _event.disconnect(_listener)
gdb.events.breakpoint_modified.connect(breakpoints.report_change)
if "DEBUG_STANDBY" in os.environ:
    standby.wait(os.environ["DEBUG_STANDBY"], gdb.dap.server)
