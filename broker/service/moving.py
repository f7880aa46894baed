"""Resuming, pausing, waiting for, and giving input to the program."""

from broker.debugging.views import Report
from broker.errors import InvalidRequest
from broker.service import requests
from broker.service.call import Call

_COMMANDS = {"continue": "continue", "step_over": "next", "step_into": "stepIn", "step_out": "stepOut"}
_PAUSE_SECONDS = 5


async def status(call: Call, request: requests.Status) -> Report:
    return await call.wait_and_report(request.wait_seconds, has_moved=False)


async def resume(call: Call, request: requests.Resume) -> Report:
    session = call.session
    if request.until and request.action != "continue":
        raise InvalidRequest("`until` goes with the action `continue`. Leave one of them out.")
    async with session.turn:
        run = session.run
        if run.state == "paused" or request.until:
            groups = await session.breakpoints.run_until(request.until, await call.sources())
            await run.send_breakpoints(call.caller, groups)
        was_paused = run.state == "paused"
        if was_paused:
            await run.resume(
                call.caller, _COMMANDS[request.action], request.count, run.find_thread(request.thread)
            )
    if not was_paused and request.action != "continue":
        if not run.is_over:
            run.note("nothing was stepped, since it was not paused; call pause first")
        return await call.wait_and_report(0, has_moved=False)
    return await call.wait_and_report(request.wait_seconds)


async def pause(call: Call, request: requests.Pause) -> Report:
    run = call.session.run
    if run.state == "running":
        await run.pause(call.caller, run.find_thread(request.thread))
    return await call.wait_and_report(_PAUSE_SECONDS if run.state == "running" else 0, has_moved=False)


async def send_input(call: Call, request: requests.Input) -> Report:
    run = call.session.run
    if not request.stdin and not request.close_stdin:
        raise InvalidRequest("Give `stdin`, `close_stdin` or both.")
    if run.is_over or run.process is None or run.process.pid is None:
        raise call.not_now("a program that is running or paused")
    run.mark_output()
    await run.send_input(call.caller, request.stdin or "", then_close=request.close_stdin)
    return await call.wait_and_report(request.wait_seconds)
