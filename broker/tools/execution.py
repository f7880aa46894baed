"""Resuming, pausing, waiting for, and giving input to the program."""

import string
from urllib.parse import quote, urlsplit

from broker.adapters.failures import AdapterSlow
from broker.errors import InvalidRequest
from broker.program.http import HttpRequest
from broker.replies import Report
from broker.tools import requests
from broker.tools.call import Call

COMMANDS = {"continue": "continue", "step_over": "next", "step_into": "stepIn", "step_out": "stepOut"}
_DONE = {"continue": "continued", "next": "stepped over", "stepIn": "stepped in", "stepOut": "stepped out"}
_PAUSE_SECONDS = 5


async def status(call: Call, request: requests.Status) -> Report:
    # While the run is starting, this waits as the start did, and so also returns when a server listens.
    return await call.wait_and_report(request.wait_seconds, has_moved=call.session.run.status == "starting")


async def resume(call: Call, request: requests.Resume) -> Report:
    if request.until and request.action != "continue":
        raise InvalidRequest("`until` goes with the action `continue`. Leave one of them out.")
    if not await move(call, request) and request.action != "continue":
        if not call.session.run.is_over:
            call.session.run.note("nothing was stepped, since it was not paused; call pause first")
        return await call.wait_and_report(0, has_moved=False)
    return await call.wait_and_report(request.wait_seconds)


async def move(call: Call, request: requests.Resume) -> bool:
    """Resumes the program if it is paused, and returns whether it was."""
    session = call.session
    async with session.turn:
        run = session.run
        if call.expected_stop:
            call.require_stop(call.expected_stop)
        if run.status == "paused" or request.until:
            groups = await session.breakpoints.run_until(request.until, await call.sources())
            await run.send_breakpoints(call.caller, groups)
        was_paused = run.status == "paused"
        if was_paused:
            command = COMMANDS[request.action]
            await run.resume(call.caller, command, request.count, run.targets.find_thread(request.thread))
            call.did(_DONE[command], "moves")
    return was_paused


async def interrupt(call: Call, thread: int | None) -> None:
    run = call.session.run
    found = run.targets.find_thread(thread)
    call.did("paused it", "moves")  # first, since the stop wakes the callers who must be told
    await run.pause(call.caller, found)


async def pause(call: Call, request: requests.Pause) -> Report:
    run = call.session.run
    if run.status != "running":
        return await call.wait_and_report(0, has_moved=False)
    try:
        await interrupt(call, request.thread)
    except AdapterSlow:
        await run.dump_stacks(call.caller)
        return await call.wait_and_report(0, has_moved=False)
    return await call.wait_and_report(_PAUSE_SECONDS, has_moved=False)


async def send_input(call: Call, request: requests.Input) -> Report:
    is_http = bool(request.path or request.port or request.method or request.headers or request.body)
    if is_http == bool(request.stdin or request.close_stdin):
        raise InvalidRequest("Give either `stdin` and `close_stdin`, or the `path` of an HTTP request.")
    if attachment := call.session.run.launch.attachment:
        raise InvalidRequest(
            f"The broker has no way to the input or the ports of {attachment}. Reach it as its users do, "
            "in the background, and call get_status."
        )
    if call.session.run.status == "starting":
        await call.session.wait(call.broker.settings.wait_seconds, unless_idle=True)
    run = call.session.run
    if run.status not in ("running", "paused") or run.program is None:
        raise call.not_now("a program that is running or paused")
    if is_http:
        http = _http_request(request, (await run.program.probe()).ports)
        for name, value in http.headers:
            call.session.redactor.notice_setting(name, value)
        await run.send_request(call.caller, http)
    else:
        await run.send_input(call.caller, request.stdin or "", then_close=request.close_stdin)
    call.did("sent it an HTTP request" if is_http else "wrote to its stdin")
    return await call.wait_and_report(request.wait_seconds)


def _http_request(request: requests.Input, listening: tuple[int, ...]) -> HttpRequest:
    """Allows only ports that the program listens on, not the broker's, a service's or another process's."""
    path = request.path or "/"
    try:
        url = urlsplit(path) if path.startswith(("http://", "https://")) else None
        port = request.port or (url and url.port) or (listening[0] if len(listening) == 1 else None)
    except ValueError as error:
        raise InvalidRequest(f"`path` is not a valid URL ({error}). Give a path such as /orders.") from None
    if port is None or port not in listening:
        ports = ", ".join(map(str, listening))
        raise InvalidRequest(
            f"Give a `port` that the program listens on: {ports}."
            if listening
            else "The program is not listening on any port. Call get_status to wait, or resume it."
        )
    if url:
        path = url.path + (f"?{url.query}" if url.query else "")
    if not all(":" in header for header in request.headers):
        raise InvalidRequest("Each of `headers` is of the form `Name: value`.")
    return HttpRequest(
        port=port,
        method=(request.method or ("POST" if request.body else "GET")).upper(),
        path=quote("/" + path.removeprefix("/"), safe=string.punctuation, errors="replace"),
        headers=[
            (name.strip(), value.strip())
            for name, _, value in (header.partition(":") for header in request.headers)
        ],
        body=(request.body or "").encode(errors="replace"),
    )
